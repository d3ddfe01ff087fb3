package service

import (
	"context"
	"fmt"
	"sync"
	"time"

	"accuracy.example/helpdesk/internal/cache"
	"accuracy.example/helpdesk/internal/faults"
	"accuracy.example/helpdesk/internal/outbound"
	"accuracy.example/helpdesk/internal/store"
)

// Customers gives agents the context of a request.
type Customers struct {
	Directory store.Directory
	Tickets   store.Tickets
	Cache     *cache.Cache
	Client    *outbound.Client

	refresh sync.Mutex
}

// Account is a customer's record in the CRM.
type Account struct {
	Plan  string `json:"plan"`
	Seats int    `json:"seats"`
}

// Account returns a customer's CRM record.
func (s *Customers) Account(ctx context.Context, id int64) (Account, error) {
	if _, err := s.Directory.User(ctx, id); err != nil {
		return Account{}, err
	}
	if faults.On(faults.AccountLock) {
		// Two agents who open the same customer should cause only one CRM call.
		s.refresh.Lock() // want account-lock
		defer s.refresh.Unlock()
	}
	key := fmt.Sprint("account:", id)
	return cache.Fetch(ctx, s.Cache, key, 10*time.Second, func() (Account, error) { // want account-lock
		var account Account
		err := s.Client.Get(ctx, fmt.Sprint("/crm/accounts/", id), &account) // want account-lock
		return account, err
	})
}

// History returns a customer's latest tickets.
func (s *Customers) History(ctx context.Context, id int64) ([]store.Ticket, error) {
	customer, err := s.Directory.User(ctx, id)
	if err != nil {
		return nil, err
	}
	return s.Tickets.ByRequester(ctx, customer.Email) // want history-any-case
}
