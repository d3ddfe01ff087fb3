// Package partner calls the third-party APIs.
package partner

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"accuracy.example/courses/internal/faults"
)

const maxCaptionAttempts = 10

var errNotFound = errors.New("the partner has no such resource")

// Client calls all partners through one pool of connections.
type Client struct {
	base string
	http *http.Client
}

func New(base string) *Client {
	transport := &http.Transport{MaxIdleConnsPerHost: 256, ResponseHeaderTimeout: 10 * time.Second}
	return &Client{base: base, http: &http.Client{Transport: transport}}
}

// call sends body as JSON, unless it is nil, and decodes the response into result.
func (c *Client) call(ctx context.Context, method, path string, body, result any) error {
	var payload bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&payload).Encode(body); err != nil {
			return err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, c.base+path, &payload)
	if err != nil {
		return err
	}
	response, err := c.http.Do(request)
	if err != nil {
		return err
	}
	defer drain(response.Body)
	switch response.StatusCode {
	case http.StatusOK:
		return json.NewDecoder(response.Body).Decode(result)
	case http.StatusNotFound:
		return errNotFound
	}
	return fmt.Errorf("%s %s: %s", method, path, response.Status)
}

func drain(body io.ReadCloser) {
	io.Copy(io.Discard, body)
	body.Close()
}

// Charge takes a payment and returns its reference.
func (c *Client) Charge(ctx context.Context, userID int64, cents int) (string, error) {
	var charge struct{ Reference string }
	order := map[string]any{"customer": userID, "cents": cents}
	err := c.call(ctx, http.MethodPost, "/payments/charges", order, &charge) // want enroll-charge
	return charge.Reference, err
}

func (c *Client) TaxRate(ctx context.Context, postcode string) (float64, error) {
	var quote struct{ Rate float64 }
	err := c.call(ctx, http.MethodGet, "/tax/quote?postcode="+url.QueryEscape(postcode), nil, &quote) // want tax-quote
	return quote.Rate, err
}

// Captions returns a lesson's captions, or none if it has none.
func (c *Client) Captions(ctx context.Context, lessonID int64) ([]string, error) {
	var track struct{ Cues []string }
	var err error
	path := fmt.Sprint("/captions/", lessonID)
	for range maxCaptionAttempts {
		err = c.call(ctx, http.MethodGet, path, nil, &track) // want caption-attempts
		if !retryable(err) {                                 // want caption-attempts
			break
		}
	}
	if errors.Is(err, errNotFound) {
		return nil, nil
	}
	return track.Cues, err
}

func retryable(err error) bool {
	if faults.On("caption-attempts") {
		return err != nil // want caption-attempts
	}
	return err != nil && !errors.Is(err, errNotFound)
}

// VideoReady reports whether the video host can play a lesson.
func (c *Client) VideoReady(lessonID int64) (bool, error) {
	address := fmt.Sprint(c.base, "/video/", lessonID)
	if faults.On("video-status") {
		response, err := c.http.Get(address) // want video-status
		if err != nil {
			return false, err
		}
		return response.StatusCode == http.StatusOK, nil
	}
	response, err := c.http.Get(address)
	if err != nil {
		return false, err
	}
	defer drain(response.Body)
	return response.StatusCode == http.StatusOK, nil
}

// Statement says what a learner did.
type Statement struct {
	UserID int64  `json:"actor"`
	Verb   string `json:"verb"`
	Object int64  `json:"object"`
}

// Record sends statements to the learning record store.
func (c *Client) Record(ctx context.Context, statements []Statement) error {
	return c.call(ctx, http.MethodPost, "/records/statements", statements, &struct{}{}) // want activity-delivery
}
