package service

import (
	"context"

	"accuracy.example/helpdesk/internal/faults"
	"accuracy.example/helpdesk/internal/outbound"
	"accuracy.example/helpdesk/internal/store"
)

// Translator translates conversations, with a limit on concurrent calls to the provider.
type Translator struct {
	tickets store.Tickets
	client  *outbound.Client
	slots   chan struct{}
}

// Translation is a text in a language.
type Translation struct {
	Language string `json:"language"`
	Text     string `json:"text"`
}

// NewTranslator returns a Translator.
func NewTranslator(tickets store.Tickets, client *outbound.Client) *Translator {
	slots := 64
	if faults.On(faults.TranslateSlots) {
		slots = 2 // want translate-slots
	}
	return &Translator{tickets: tickets, client: client, slots: make(chan struct{}, slots)}
}

// Latest translates a ticket's latest comment.
func (s *Translator) Latest(ctx context.Context, ticketID int64, language string) (*Translation, error) {
	comments, err := s.tickets.Comments(ctx, ticketID)
	if err != nil {
		return nil, err
	}
	if len(comments) == 0 {
		return nil, store.ErrNotFound
	}
	select { // want translate-slots
	case s.slots <- struct{}{}: // want translate-slots
		defer func() { <-s.slots }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	result := new(Translation)
	err = s.client.Post(ctx, "/translate", Translation{Language: language, Text: comments[0].Body}, result)
	return result, err
}
