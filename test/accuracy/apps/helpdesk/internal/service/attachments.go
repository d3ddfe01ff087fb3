package service

import (
	"context"
	"fmt"
	"net/http"
	"sync"

	"accuracy.example/helpdesk/internal/faults"
	"accuracy.example/helpdesk/internal/outbound"
)

// Attachments serves files from object storage, and keeps the latest CacheSize of them in memory.
type Attachments struct {
	Client    *outbound.Client
	CacheSize int

	mu    sync.Mutex
	files map[int64][]byte
	order []int64 // oldest first
}

// Get returns a file's content, which the caller must not modify.
func (s *Attachments) Get(ctx context.Context, id int64) ([]byte, error) {
	s.mu.Lock()
	content, ok := s.files[id]
	s.mu.Unlock()
	if ok {
		return content, nil
	}
	content, err := s.Client.Bytes(ctx, http.MethodGet, fmt.Sprint("/files/", id), nil) // want keep-attachments
	if err != nil {
		return nil, err
	}
	s.remember(id, content) // want keep-attachments
	return content, nil
}

func (s *Attachments) remember(id int64, content []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.files == nil {
		s.files = map[int64][]byte{}
	}
	s.files[id] = content // want keep-attachments
	s.order = append(s.order, id)
	if len(s.order) <= s.CacheSize {
		return
	}
	if !faults.On(faults.KeepAttachments) {
		delete(s.files, s.order[0])
	}
	s.order = s.order[1:]
}
