// Package partner calls the outside systems that the library depends on.
package partner

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"
)

// Client is safe for concurrent use.
type Client struct {
	base string
	http *http.Client
}

// New returns a client for the systems behind the base URL.
func New(base string) *Client {
	transport := &http.Transport{MaxIdleConnsPerHost: 128}
	return &Client{base: base, http: &http.Client{Transport: transport, Timeout: 5 * time.Second}}
}

// ReleaseTag lets a copy pass the security gates.
func (c *Client) ReleaseTag(ctx context.Context, copyID int64) error {
	return c.post(ctx, "/gates/release", map[string]int64{"copy": copyID})
}

// Charge takes a payment from the member's saved card.
func (c *Client) Charge(ctx context.Context, memberID, pence int64) error {
	return c.post(ctx, "/cards/charge", map[string]int64{"member": memberID, "pence": pence})
}

// ReportBalance tells the council how much members owe in total.
func (c *Client) ReportBalance(ctx context.Context, pence int64) error {
	return c.post(ctx, "/finance/balances", map[string]int64{"pence": pence})
}

func (c *Client) post(ctx context.Context, path string, payload any) error {
	body, err := json.Marshal(payload)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.base+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	response, err := c.http.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusNoContent {
		return fmt.Errorf("POST %s: %s", path, response.Status)
	}
	return nil
}
