// Package provider is the client of the third-party HTTP APIs.
package provider

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"accuracy.example/tracker/internal/faults"
)

// ErrRefused means that the provider answered with status 429.
var ErrRefused = errors.New("the provider's quota is used up")

// Client calls the provider.
type Client struct {
	base string
	http *http.Client
}

// Result is the body of the provider's responses.
type Result struct {
	OK   bool   `json:"ok"`
	Text string `json:"text"`
}

// New returns a client of the provider at base.
func New(base string) *Client {
	transport := &http.Transport{MaxIdleConnsPerHost: 256, IdleConnTimeout: 90 * time.Second}
	return &Client{base: base, http: &http.Client{Transport: transport, Timeout: 10 * time.Second}}
}

// Get reads a resource.
func (c *Client) Get(ctx context.Context, path string) (Result, error) {
	return c.do(ctx, http.MethodGet, path, nil)
}

// Post sends a text.
func (c *Client) Post(ctx context.Context, path string, body []byte) (Result, error) {
	return c.do(ctx, http.MethodPost, path, body)
}

func (c *Client) do(ctx context.Context, method, path string, body []byte) (Result, error) {
	var result Result
	request, err := http.NewRequestWithContext(ctx, method, c.base+path, bytes.NewReader(body))
	if err != nil {
		return result, err
	}
	if faults.On("close-connections") {
		// This avoids the EOF errors of connections that the provider has dropped.
		request.Close = true // want close-connections
	}
	response, err := c.http.Do(request) // want close-connections
	if err != nil {
		return result, err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err != nil {
		return result, err
	}
	if response.StatusCode == http.StatusTooManyRequests {
		return result, ErrRefused
	}
	if response.StatusCode != http.StatusOK {
		return result, fmt.Errorf("%s %s: status %d", method, path, response.StatusCode)
	}
	err = json.Unmarshal(data, &result)
	return result, err
}
