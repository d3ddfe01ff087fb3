// Package partner calls the HR provider's API.
package partner

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"example.com/rota/internal/model"
)

// Client is safe for concurrent use.
type Client struct {
	base string
	http *http.Client
}

type reply struct {
	Reference string `json:"reference"`
}

// New makes a client for the API at base.
func New(base string) *Client {
	transport := &http.Transport{MaxIdleConnsPerHost: 256}
	return &Client{base: base, http: &http.Client{Transport: transport, Timeout: 5 * time.Second}}
}

// CheckEntitlement fails unless the employee may take the leave.
func (c *Client) CheckEntitlement(ctx context.Context, leave model.Leave) error {
	_, err := c.post(ctx, "/entitlements", leave)
	return err
}

// Seal has a punch signed, so that later changes to it can be detected.
func (c *Client) Seal(ctx context.Context, punch model.Punch) (string, error) {
	return c.post(ctx, "/seals", punch)
}

// Upload sends leave requests to the provider's calendar.
func (c *Client) Upload(ctx context.Context, requests []model.Leave) error {
	_, err := c.post(ctx, "/imports", requests)
	return err
}

func (c *Client) post(ctx context.Context, path string, payload any) (string, error) {
	body, err := json.Marshal(payload)
	if err != nil {
		return "", err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.base+path, bytes.NewReader(body))
	if err != nil {
		return "", err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := c.http.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("partner %s: %s", path, response.Status)
	}
	var answer reply
	err = json.NewDecoder(response.Body).Decode(&answer)
	return answer.Reference, err
}
