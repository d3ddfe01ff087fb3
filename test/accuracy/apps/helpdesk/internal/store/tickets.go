package store

import (
	"context"
	"strings"
	"time"

	"github.com/uptrace/bun"

	"accuracy.example/helpdesk/internal/faults"
)

// Ticket is a customer's request for help.
type Ticket struct {
	ID             int64     `bun:",pk,autoincrement" json:"id"`
	QueueID        int64     `json:"queue_id"`
	FormID         int64     `json:"form_id"`
	RequesterID    int64     `json:"requester_id"`
	RequesterEmail string    `json:"requester_email"`
	AssigneeID     int64     `json:"assignee_id"`
	Subject        string    `json:"subject"`
	Status         string    `json:"status"`
	DueAt          time.Time `json:"due_at"`
}

// Comment is a message on a ticket.
type Comment struct {
	ID       int64  `bun:",pk,autoincrement" json:"id"`
	TicketID int64  `json:"ticket_id"`
	AuthorID int64  `json:"author_id"`
	Body     string `json:"body"`
}

// Queue is a team's share of the tickets.
type Queue struct {
	ID            int64  `bun:",pk" json:"id"`
	Name          string `json:"name"`
	StatusChanges int64  `json:"status_changes"`
}

// Tickets reads and writes tickets, their comments and their queues.
type Tickets struct{ DB bun.IDB }

// InTx runs fn with a repository that is bound to one transaction.
func (r Tickets) InTx(ctx context.Context, fn func(Tickets) error) error {
	return r.DB.RunInTx(ctx, nil, func(_ context.Context, tx bun.Tx) error {
		return fn(Tickets{DB: tx})
	})
}

// Get returns one ticket.
func (r Tickets) Get(ctx context.Context, id int64) (*Ticket, error) {
	return selectOne[Ticket](ctx, r.DB, "id = ?", id)
}

// Newest returns the latest tickets of a queue.
func (r Tickets) Newest(ctx context.Context, queueID, limit int64) ([]Ticket, error) {
	return selectAll[Ticket](ctx, r.DB.NewSelect().Where("queue_id = ?", queueID).Order("id DESC").Limit(limit))
}

// ByRequester returns the tickets that were sent from an address.
func (r Tickets) ByRequester(ctx context.Context, email string) ([]Ticket, error) {
	query := r.DB.NewSelect().Order("due_at DESC").Limit(20)
	if faults.On(faults.HistoryAnyCase) {
		return selectAll[Ticket](ctx, query.Where("requester_email ILIKE ?", email)) // want history-any-case
	}
	return selectAll[Ticket](ctx, query.Where("requester_email = ?", strings.ToLower(email)))
}

// Create inserts a ticket and sets its id.
func (r Tickets) Create(ctx context.Context, ticket *Ticket) error {
	_, err := r.DB.NewInsert().Model(ticket).Exec(ctx)
	return err
}

// SetStatus changes a ticket's status and returns the ticket.
func (r Tickets) SetStatus(ctx context.Context, id int64, status string) (*Ticket, error) {
	ticket := new(Ticket)
	err := r.DB.NewUpdate().Model(ticket).Set("status = ?", status).Where("id = ?", id).Returning("?Columns").Scan(ctx)
	return ticket, mapError(err)
}

// Comments returns a ticket's latest comments.
func (r Tickets) Comments(ctx context.Context, ticketID int64) ([]Comment, error) {
	return selectAll[Comment](ctx, r.DB.NewSelect().Where("ticket_id = ?", ticketID).Order("id DESC").Limit(20))
}

// AddComment inserts a comment and sets its id.
func (r Tickets) AddComment(ctx context.Context, comment *Comment) error {
	_, err := r.DB.NewInsert().Model(comment).Exec(ctx)
	return err
}

// Queue returns one queue.
func (r Tickets) Queue(ctx context.Context, id int64) (*Queue, error) {
	return selectOne[Queue](ctx, r.DB, "id = ?", id)
}

// Queues returns every queue.
func (r Tickets) Queues(ctx context.Context) ([]Queue, error) {
	return selectAll[Queue](ctx, r.DB.NewSelect())
}

// CountStatusChange adds one to a queue's activity counter.
func (r Tickets) CountStatusChange(ctx context.Context, queueID int64) error {
	_, err := r.DB.NewUpdate().Table("queues").Set("status_changes = status_changes + 1").
		Where("id = ?", queueID).Exec(ctx)
	return err
}

// Overdue returns open tickets of a queue that have missed their deadline.
func (r Tickets) Overdue(ctx context.Context, queueID, limit int64) ([]Ticket, error) {
	query := r.DB.NewSelect().Where("queue_id = ? AND status = 'open' AND due_at < now()", queueID)
	if !faults.On(faults.EscalateAgain) {
		query = query.Where("NOT escalated")
	}
	return selectAll[Ticket](ctx, query.Order("due_at").Limit(limit)) // want escalate-again
}

// Escalate flags tickets for a supervisor.
func (r Tickets) Escalate(ctx context.Context, ids []int64) error {
	_, err := r.DB.NewUpdate().Table("tickets").Set("escalated = true").
		Where("id IN (?) AND NOT escalated", bun.List(ids)).Exec(ctx)
	return err
}
