// Package webhook posts JSON to a URL. Such a URL is often its own credential,
// so no error repeats it.
package webhook

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/brunt-dev/brunt/internal/redact"
	"github.com/brunt-dev/brunt/internal/scenario"
)

const (
	tries        = 3
	eachTry      = 5 * time.Second
	betweenTries = time.Second
)

// Hook is somewhere to post to.
type Hook struct{ url string }

// New takes an http or https URL, or "@FILE" that holds one.
func New(argument string) (*Hook, error) {
	if path, isFile := strings.CutPrefix(argument, "@"); isFile {
		text, err := scenario.ReadText(path)
		if err != nil {
			return nil, err
		}
		argument = strings.TrimSpace(string(text))
	}
	u, err := url.Parse(argument)
	isWebURL := err == nil && (u.Scheme == "http" || u.Scheme == "https")
	if !isWebURL || u.Host == "" {
		return nil, errors.New("write one http or https URL")
	}
	return &Hook{argument}, nil
}

// Post tries again after a failed connection, a 429 or a 5xx. It follows no redirect.
func (h *Hook) Post(ctx context.Context, body []byte) error {
	for try := 1; ; try++ {
		again, err := h.postOnce(ctx, body)
		if !again || try == tries {
			return err
		}
		select {
		case <-time.After(betweenTries):
		case <-ctx.Done():
			return err
		}
	}
}

func (h *Hook) postOnce(ctx context.Context, body []byte) (again bool, err error) {
	client := http.Client{
		Timeout:       eachTry,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	request, _ := http.NewRequestWithContext(ctx, http.MethodPost, h.url, bytes.NewReader(body)) // New has checked the URL
	request.Header.Set("Content-Type", "application/json")
	request.Close = true
	response, err := client.Do(request)
	if err != nil {
		return true, redact.WithoutURL(err)
	}
	response.Body.Close()
	if status := response.StatusCode; status >= 300 {
		return status >= 500 ||
			status == http.StatusTooManyRequests, fmt.Errorf("it answered %d %s", status, http.StatusText(status))
	}
	return false, nil
}
