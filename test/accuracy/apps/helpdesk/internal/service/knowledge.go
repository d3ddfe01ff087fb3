package service

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"accuracy.example/helpdesk/internal/faults"
	"accuracy.example/helpdesk/internal/outbound"
	"accuracy.example/helpdesk/internal/store"
)

const maxSuggestions = 5

// Article is a page of the knowledge base.
type Article struct {
	ID    int64  `json:"id"`
	Title string `json:"title"`
	Body  string `json:"body"`
}

// Suggestion is an article that may answer a ticket.
type Suggestion struct {
	ID    int64  `json:"id"`
	Title string `json:"title"`
	Score int    `json:"score"`
}

// Knowledge keeps a searchable copy of the articles in the content management system.
type Knowledge struct {
	Tickets store.Tickets
	Client  *outbound.Client

	mu      sync.RWMutex
	current *articleIndex
}

// articleIndex does not change once it is built.
type articleIndex struct {
	Revision int       `json:"revision"`
	Articles []Article `json:"articles"`

	counts map[string]map[int]int // occurrences, by word and position in Articles
}

// Refresh picks up newly published articles. Only one goroutine may call it.
func (s *Knowledge) Refresh(ctx context.Context) error {
	if faults.On(faults.ExclusiveReindex) {
		s.mu.Lock() // want exclusive-reindex
		defer s.mu.Unlock()
		index, err := s.download(ctx) // want exclusive-reindex
		s.current = index
		return err
	}
	index, err := s.download(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.current = index
	return err
}

// download returns the current index if there is no newer revision, or if it fails.
func (s *Knowledge) download(ctx context.Context) (*articleIndex, error) {
	path := "/cms/articles"
	if s.current != nil {
		path += "?since=" + strconv.Itoa(s.current.Revision)
	}
	index := &articleIndex{counts: map[string]map[int]int{}}
	err := s.Client.Get(ctx, path, index) // want exclusive-reindex
	if err != nil || len(index.Articles) == 0 {
		return s.current, err
	}
	for position, article := range index.Articles {
		for _, word := range words(article.Body) {
			if index.counts[word] == nil {
				index.counts[word] = map[int]int{}
			}
			index.counts[word][position]++
		}
	}
	return index, nil
}

func (s *Knowledge) index() *articleIndex {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return cmp.Or(s.current, &articleIndex{})
}

// Article returns one article.
func (s *Knowledge) Article(_ context.Context, id int64) (Article, error) {
	for _, article := range s.index().Articles {
		if article.ID == id {
			return article, nil
		}
	}
	return Article{}, store.ErrNotFound
}

// Suggest returns the articles that use the words of a ticket's subject most often.
func (s *Knowledge) Suggest(ctx context.Context, ticketID int64) ([]Suggestion, error) {
	ticket, err := s.Tickets.Get(ctx, ticketID)
	if err != nil {
		return nil, err
	}
	index := s.index()
	terms := words(ticket.Subject)
	matches := []Suggestion{}
	for position, article := range index.Articles {
		score := 0
		if faults.On(faults.SuggestScan) {
			score = countTerms(article.Body, terms) // want suggest-scan
		} else {
			for _, term := range terms {
				score += index.counts[term][position]
			}
		}
		if score > 0 {
			matches = append(matches, Suggestion{ID: article.ID, Title: article.Title, Score: score})
		}
	}
	slices.SortFunc(matches, func(a, b Suggestion) int { return b.Score - a.Score })
	return matches[:min(len(matches), maxSuggestions)], nil
}

func countTerms(text string, terms []string) int {
	count := 0
	for _, term := range terms {
		for _, word := range words(text) { // want suggest-scan
			if word == term {
				count++
			}
		}
	}
	return count
}

func words(text string) []string {
	isSeparator := func(r rune) bool { return !unicode.IsLetter(r) }
	return strings.FieldsFunc(strings.ToLower(text), isSeparator) // want suggest-scan
}
