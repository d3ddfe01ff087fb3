// Package outbound calls the outside services over HTTP.
package outbound

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"
)

// Client shares one connection pool among all outside calls.
type Client struct {
	base string
	http *http.Client
}

// New returns a client for the services under a base URL.
func New(base string) *Client {
	transport := &http.Transport{
		DialContext:           (&net.Dialer{Timeout: 2 * time.Second}).DialContext,
		MaxIdleConnsPerHost:   128,
		IdleConnTimeout:       90 * time.Second,
		ResponseHeaderTimeout: 10 * time.Second,
	}
	return &Client{base: base, http: &http.Client{Transport: transport}}
}

// Do sends a request. The caller must close the response's body.
func (c *Client) Do(ctx context.Context, method, path string, body []byte) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, method, c.base+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	return c.http.Do(req)
}

// Bytes sends a request and returns the body of a successful response.
func (c *Client) Bytes(ctx context.Context, method, path string, body []byte) ([]byte, error) {
	resp, err := c.Do(ctx, method, path, body)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode >= http.StatusMultipleChoices {
		return nil, fmt.Errorf("%s %s: %s", method, path, resp.Status)
	}
	return io.ReadAll(resp.Body)
}

// Get decodes a JSON resource into out.
func (c *Client) Get(ctx context.Context, path string, out any) error {
	data, err := c.Bytes(ctx, http.MethodGet, path, nil)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, out)
}

// Post sends in as JSON, and decodes the response into out unless that is nil.
func (c *Client) Post(ctx context.Context, path string, in, out any) error {
	body, err := json.Marshal(in)
	if err != nil {
		return err
	}
	data, err := c.Bytes(ctx, http.MethodPost, path, body)
	if err != nil || out == nil {
		return err
	}
	return json.Unmarshal(data, out)
}
