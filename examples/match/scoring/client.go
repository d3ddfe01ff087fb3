package scoring

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/brunt-dev/brunt/examples/internal/service"
)

// ErrUnavailable is wrapped by every error of a Client.
var ErrUnavailable = errors.New("the scoring service gave no answer")

// Client is safe for concurrent use.
type Client struct {
	Origin   string
	HTTP     *http.Client
	Encoding *Encoding
}

// Call is one request, its scores, and room for their bytes. It may be used again after Reset.
type Call struct {
	Request
	Scores []int64
	buffer bytes.Buffer
}

// Reset keeps the memory, and nothing that was in it.
func (c *Call) Reset() {
	c.buffer.Reset()
	clear(c.Candidates[:cap(c.Candidates)])
	clear(c.Scores[:cap(c.Scores)]) // a JSON null would leave an element as it was
	c.Request, c.Scores = Request{Candidates: c.Candidates[:0]}, c.Scores[:0]
}

// Score fills in a score for each candidate.
func (c *Client) Score(ctx context.Context, call *Call) error {
	if err := c.exchange(ctx, call); err != nil {
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	return nil
}

func (c *Client) exchange(ctx context.Context, call *Call) error {
	c.Encoding.writeRequest(&call.buffer, &call.Request)
	// The body is a copy: a transport may still be sending it after Do has returned, when the buffer is another user's.
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.Origin+"/score",
		bytes.NewReader(bytes.Clone(call.buffer.Bytes())))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", c.Encoding.contentType)
	request.Header["Idempotency-Key"] = nil // is not sent, but lets the transport try again if its idle connection was closed
	response, err := c.HTTP.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	call.buffer.Reset()
	if _, err := call.buffer.ReadFrom(io.LimitReader(response.Body, service.MaxBody)); err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("it answered %d", response.StatusCode)
	}
	if err := c.Encoding.readScores(call.buffer.Bytes(), &call.Scores); err != nil {
		return err
	} else if len(call.Scores) != len(call.Candidates) {
		return fmt.Errorf("it gave %d scores for %d candidates", len(call.Scores), len(call.Candidates))
	}
	return nil
}
