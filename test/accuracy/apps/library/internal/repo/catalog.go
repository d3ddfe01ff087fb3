// Package repo reads and writes the library's data. The catalogue and loans are in PostgreSQL,
// accounts and outreach are in MariaDB, and short-lived state is in Redis.
package repo

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"accuracy.example/library/internal/faults"
	"accuracy.example/library/internal/store"
)

const pageSize = 20

// Book is a title in the catalogue.
type Book struct {
	ID     int64  `json:"id"`
	Title  string `json:"title"`
	Author string `json:"author"`
	ISBN   string `json:"isbn"`
}

// Page is one page of a genre's books.
type Page struct {
	Books []Book `json:"books"`
	More  bool   `json:"more"`
}

// Review is a member's opinion of a book.
type Review struct {
	Member string `json:"member"`
	Stars  int    `json:"stars"`
	Body   string `json:"body"`
}

// Branch is one of the library's buildings.
type Branch struct {
	ID    int64  `json:"id"`
	Name  string `json:"name"`
	Hours string `json:"hours"`
}

// Catalog holds books, their reviews and the branches.
type Catalog struct {
	DB     *pgxpool.Pool
	Faults faults.Set
}

const selectBooks = `SELECT b.id, b.title, a.name, b.isbn FROM books b JOIN authors a ON a.id = b.author_id `

// Book returns the book with the given ID.
func (c Catalog) Book(ctx context.Context, id int64) (Book, error) {
	return store.One[Book](ctx, c.DB, selectBooks+`WHERE b.id = $1`, id)
}

// ByBarcode finds a book by the 13 digits of its ISBN.
func (c Catalog) ByBarcode(ctx context.Context, digits string) (Book, error) {
	if c.Faults.On("isbn-normalized") {
		const query = selectBooks + `WHERE replace(b.isbn, '-', '') = $1`
		return store.One[Book](ctx, c.DB, query, digits) // want isbn-normalized
	}
	return store.One[Book](ctx, c.DB, selectBooks+`WHERE b.ean = $1`, digits)
}

// Genre returns a page of a genre, newest first. Pages are numbered from 1.
func (c Catalog) Genre(ctx context.Context, genre string, page int64) (Page, error) {
	offset := (page - 1) * pageSize
	if c.Faults.On("genre-total") {
		return c.genreWithTotal(ctx, genre, offset) // want genre-total
	}
	const query = selectBooks + `WHERE b.genre = $1 ORDER BY b.id DESC LIMIT 21 OFFSET $2`
	books, err := store.All[Book](ctx, c.DB, query, genre, offset)
	return Page{Books: books[:min(len(books), pageSize)], More: len(books) > pageSize}, err
}

func (c Catalog) genreWithTotal(ctx context.Context, genre string, offset int64) (Page, error) {
	type row struct {
		Book
		Total int64
	}
	const query = `SELECT b.id, b.title, a.name, b.isbn, count(*) OVER () AS total
		FROM books b JOIN authors a ON a.id = b.author_id
		WHERE b.genre = $1 ORDER BY b.id DESC LIMIT 20 OFFSET $2`
	rows, err := store.All[row](ctx, c.DB, query, genre, offset) // want genre-total
	page := Page{Books: []Book{}}
	for _, r := range rows {
		page.Books = append(page.Books, r.Book)
		page.More = r.Total > offset+pageSize
	}
	return page, err
}

// Reviews returns a book's latest reviews.
func (c Catalog) Reviews(ctx context.Context, bookID int64) ([]Review, error) {
	const query = `SELECT m.name, r.stars, r.body FROM reviews r JOIN members m ON m.id = r.member_id
		WHERE r.book_id = $1 ORDER BY r.id DESC LIMIT 10`
	if !c.Faults.On("reviews-own-connection") {
		return store.All[Review](ctx, c.DB, query, bookID)
	}
	conn, err := pgx.ConnectConfig(ctx, c.DB.Config().ConnConfig) // want reviews-own-connection
	if err != nil {
		return nil, err
	}
	defer conn.Close(ctx)
	return store.All[Review](ctx, conn, query, bookID) // want reviews-own-connection
}

// Branches lists every branch.
func (c Catalog) Branches(ctx context.Context) ([]Branch, error) {
	return store.All[Branch](ctx, c.DB, `SELECT id, name, hours FROM branches ORDER BY name`)
}
