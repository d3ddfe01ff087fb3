package service

import (
	"context"
	"fmt"
	"slices"
	"time"

	"accuracy.example/helpdesk/internal/cache"
	"accuracy.example/helpdesk/internal/faults"
	"accuracy.example/helpdesk/internal/outbound"
	"accuracy.example/helpdesk/internal/store"
	"accuracy.example/helpdesk/internal/worker"
)

const (
	inboxSize    = 30
	responseTime = 24 * time.Hour
)

// Tickets implements the life cycle of a ticket.
type Tickets struct {
	Repo      store.Tickets
	Directory store.Directory
	Cache     *cache.Cache
	Client    *outbound.Client
	Catalog   *Catalog
	Mail      chan<- worker.Mail
	Events    chan<- worker.Event
}

// InboxRow is a ticket as a queue's list shows it.
type InboxRow struct {
	ID        int64  `json:"id"`
	Subject   string `json:"subject"`
	Requester string `json:"requester"`
	Assignee  string `json:"assignee"`
}

// Inbox lists a queue's newest tickets.
func (s *Tickets) Inbox(ctx context.Context, queueID int64) ([]InboxRow, error) {
	tickets, err := s.Repo.Newest(ctx, queueID, inboxSize)
	if err != nil || len(tickets) == 0 {
		return []InboxRow{}, err
	}
	names, err := s.participants(ctx, tickets)
	if err != nil {
		return nil, err
	}
	rows := make([]InboxRow, len(tickets))
	for i, t := range tickets {
		rows[i] = InboxRow{ID: t.ID, Subject: t.Subject, Requester: names[t.RequesterID], Assignee: names[t.AssigneeID]}
	}
	return rows, nil
}

// participants returns the names of the tickets' requesters and assignees.
func (s *Tickets) participants(ctx context.Context, tickets []store.Ticket) (map[int64]string, error) {
	var ids []int64
	for _, ticket := range tickets {
		ids = append(ids, ticket.RequesterID, ticket.AssigneeID)
	}
	if !faults.On(faults.InboxLookups) {
		return s.Directory.Names(ctx, ids)
	}
	names := map[int64]string{}
	for _, id := range ids { // want inbox-lookups
		user, err := s.Directory.User(ctx, id) // want inbox-lookups
		if err != nil {
			return nil, err
		}
		names[id] = user.Name
	}
	return names, nil
}

// Queue returns a queue with its activity counter, which may be two seconds old.
func (s *Tickets) Queue(ctx context.Context, id int64) (*store.Queue, error) {
	return cache.Fetch(ctx, s.Cache, fmt.Sprint("queue:", id), 2*time.Second, func() (*store.Queue, error) {
		return s.Repo.Queue(ctx, id)
	})
}

// Detail is a ticket as its own page shows it.
type Detail struct {
	Ticket   *store.Ticket   `json:"ticket"`
	Comments []store.Comment `json:"comments"`
	Fields   []string        `json:"fields"`
}

// Detail returns a ticket with its conversation and the labels of its form.
func (s *Tickets) Detail(ctx context.Context, id int64) (*Detail, error) {
	ticket, err := s.Repo.Get(ctx, id)
	if err != nil {
		return nil, err
	}
	comments, err := s.Repo.Comments(ctx, id)
	if err != nil {
		return nil, err
	}
	fields, err := s.Catalog.FieldLabels(ctx, ticket.FormID)
	return &Detail{Ticket: ticket, Comments: comments, Fields: fields}, err
}

// Open files a ticket for a customer, and assigns it to the agent.
func (s *Tickets) Open(ctx context.Context, agentID, queueID, customerID int64, subject string) (*store.Ticket, error) {
	if subject == "" {
		return nil, fmt.Errorf("%w: the subject is empty", ErrInvalid)
	}
	if _, err := s.Queue(ctx, queueID); err != nil {
		return nil, err
	}
	customer, err := s.Directory.User(ctx, customerID)
	if err != nil {
		return nil, err
	}
	ticket := &store.Ticket{
		QueueID: queueID, FormID: queueID, RequesterID: customer.ID, RequesterEmail: customer.Email,
		AssigneeID: agentID, Subject: subject, Status: "open", DueAt: time.Now().Add(responseTime),
	}
	if err := s.Repo.Create(ctx, ticket); err != nil {
		return nil, err
	}
	return ticket, worker.Enqueue(ctx, s.Events, worker.Event{Kind: "opened", TicketID: ticket.ID})
}

// Reply adds an agent's comment, and mails it to the customer.
func (s *Tickets) Reply(ctx context.Context, agentID, ticketID int64, body string) (*store.Comment, error) {
	if body == "" {
		return nil, fmt.Errorf("%w: the body is empty", ErrInvalid)
	}
	ticket, err := s.Repo.Get(ctx, ticketID)
	if err != nil {
		return nil, err
	}
	comment := &store.Comment{TicketID: ticketID, AuthorID: agentID, Body: body}
	if err := s.Repo.AddComment(ctx, comment); err != nil {
		return nil, err
	}
	mail := worker.Mail{To: ticket.RequesterEmail, Subject: "Re: " + ticket.Subject, Body: body}
	return comment, worker.Enqueue(ctx, s.Mail, mail) // want ordered-mail
}

// SetStatus changes a ticket's status, and tells the survey provider so that it can schedule or cancel a survey.
func (s *Tickets) SetStatus(ctx context.Context, id int64, status string) (*store.Ticket, error) {
	if !slices.Contains([]string{"open", "pending", "solved"}, status) {
		return nil, fmt.Errorf("%w: unknown status %q", ErrInvalid, status)
	}
	var ticket *store.Ticket
	err := s.Repo.InTx(ctx, func(tx store.Tickets) (err error) { // want survey-in-tx
		ticket, err = tx.SetStatus(ctx, id, status)
		if err != nil {
			return err
		}
		err = tx.CountStatusChange(ctx, ticket.QueueID) // want survey-in-tx
		if err == nil && faults.On(faults.SurveyInTx) {
			err = s.Client.Post(ctx, "/surveys", ticket, nil) // want survey-in-tx
		}
		return err
	})
	if err == nil && !faults.On(faults.SurveyInTx) {
		err = s.Client.Post(ctx, "/surveys", ticket, nil)
	}
	if err != nil {
		return nil, err
	}
	return ticket, worker.Enqueue(ctx, s.Events, worker.Event{Kind: status, TicketID: id})
}

// Draft fills in a macro for a ticket.
func (s *Tickets) Draft(ctx context.Context, agent *store.User, ticketID, macroID int64) (string, error) {
	ticket, err := s.Repo.Get(ctx, ticketID)
	if err != nil {
		return "", err
	}
	customer, err := s.Directory.User(ctx, ticket.RequesterID)
	if err != nil {
		return "", err
	}
	return s.Catalog.Render(macroID, map[string]any{"Ticket": ticket, "Customer": customer, "Agent": agent})
}
