// Package partner calls the outside services that the carrier depends on.
package partner

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"
)

// Client sends JSON to the partners' gateway.
type Client struct {
	base string
	http *http.Client
}

// New returns a client for the gateway at base.
func New(base string) *Client {
	transport := &http.Transport{MaxIdleConnsPerHost: 256}
	return &Client{base: base, http: &http.Client{Transport: transport, Timeout: 5 * time.Second}}
}

// Post sends body to path, and fails unless the partner accepts it.
func (c *Client) Post(ctx context.Context, path string, body any) error {
	data, err := json.Marshal(body)
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.base+path, bytes.NewReader(data))
	if err != nil {
		return err
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusNoContent {
		return fmt.Errorf("partner %s: %s", path, resp.Status)
	}
	return nil
}
