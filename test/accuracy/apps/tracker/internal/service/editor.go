package service

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"accuracy.example/tracker/internal/faults"
	"accuracy.example/tracker/internal/provider"
)

const (
	maxUnfurlAttempts = 100
	unfurlBackoff     = time.Second
	indexedTitles     = 400_000
)

// Editor serves the comment editor's previews.
type Editor struct {
	provider    *provider.Client
	renders     *semaphore.Weighted
	unfurlAfter atomic.Int64 // It is in Unix nanoseconds.
	titles      []string
}

// NewEditor returns an editor that renders through the provider.
func NewEditor(client *provider.Client) *Editor {
	e := &Editor{provider: client}
	if faults.On("preview-slots") {
		e.renders = semaphore.NewWeighted(1) // want preview-slots
	} else {
		e.renders = semaphore.NewWeighted(64)
	}
	if faults.On("title-index") {
		for i := range indexedTitles {
			e.titles = append(e.titles, fmt.Sprintf("%-160s", fmt.Sprint("Knowledge base article ", i)))
		}
	}
	return e
}

// Preview renders Markdown as HTML.
func (e *Editor) Preview(ctx context.Context, text string) (string, error) {
	if err := e.renders.Acquire(ctx, 1); err != nil { // want preview-slots
		return "", err
	}
	defer e.renders.Release(1)
	result, err := e.provider.Post(ctx, "/render", []byte(text))
	return result.Text, err
}

// Article returns the title of a knowledge base article, if it is in the index.
func (e *Editor) Article(id int64) string {
	if id >= int64(len(e.titles)) {
		return ""
	}
	return e.titles[id]
}

// Unfurl returns the title of a linked page, or the link itself while the provider refuses.
func (e *Editor) Unfurl(ctx context.Context, link string) (string, error) {
	path := "/unfurl?link=" + url.QueryEscape(link)
	if faults.On("unfurl-retries") {
		for range maxUnfurlAttempts {
			result, err := e.provider.Get(ctx, path) // want unfurl-retries
			if !errors.Is(err, provider.ErrRefused) {
				return result.Text, err
			}
		}
		return link, nil
	}
	if time.Now().UnixNano() < e.unfurlAfter.Load() {
		return link, nil
	}
	result, err := e.provider.Get(ctx, path)
	if errors.Is(err, provider.ErrRefused) {
		e.unfurlAfter.Store(time.Now().Add(unfurlBackoff).UnixNano())
		return link, nil
	}
	return result.Text, err
}
