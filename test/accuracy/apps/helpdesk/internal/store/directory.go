package store

import (
	"context"

	"github.com/uptrace/bun"
)

// User is a support agent or a customer.
type User struct {
	ID           int64  `bun:",pk" json:"id"`
	Name         string `json:"name"`
	Email        string `json:"email"`
	PasswordHash string `json:"-"`
}

// Macro is a canned response, written as a template.
type Macro struct {
	ID   int64 `bun:",pk"`
	Body string
}

// Field is a custom field of a ticket form.
type Field struct {
	ID      int64         `bun:",pk" json:"id"`
	FormID  int64         `json:"form_id"`
	Label   string        `json:"label"`
	Options []FieldOption `bun:"type:jsonb" json:"options"`
}

// FieldOption is one choice of a drop-down field.
type FieldOption struct {
	Value string `json:"value"`
	Label string `json:"label"`
}

// Directory reads users and the records that administrators maintain.
type Directory struct{ DB bun.IDB }

// User returns one user.
func (r Directory) User(ctx context.Context, id int64) (*User, error) {
	return selectOne[User](ctx, r.DB, "id = ?", id)
}

// AgentByEmail returns the agent who signs in with an address.
func (r Directory) AgentByEmail(ctx context.Context, email string) (*User, error) {
	return selectOne[User](ctx, r.DB, "email = ? AND is_agent", email)
}

// Names returns the names of the given users, by id.
func (r Directory) Names(ctx context.Context, ids []int64) (map[int64]string, error) {
	users, err := selectAll[User](ctx, r.DB.NewSelect().Column("id", "name").Where("id IN (?)", bun.List(ids)))
	names := make(map[int64]string, len(users))
	for _, user := range users {
		names[user.ID] = user.Name
	}
	return names, err
}

// Macros returns every macro.
func (r Directory) Macros(ctx context.Context) ([]Macro, error) {
	return selectAll[Macro](ctx, r.DB.NewSelect())
}

// Fields returns the fields of every form.
func (r Directory) Fields(ctx context.Context) ([]Field, error) {
	return selectAll[Field](ctx, r.DB.NewSelect().Order("id"))
}
