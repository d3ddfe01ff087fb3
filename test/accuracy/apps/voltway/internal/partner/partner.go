// Package partner calls the roaming hub's HTTP API.
package partner

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"example.com/voltway/internal/model"
)

// Client is safe for concurrent use.
type Client struct {
	baseURL string
	http    *http.Client
}

// New returns a client that keeps its connections open.
func New(baseURL string) *Client {
	transport := &http.Transport{MaxIdleConnsPerHost: 256, IdleConnTimeout: time.Minute}
	return &Client{baseURL: baseURL, http: &http.Client{Transport: transport, Timeout: 5 * time.Second}}
}

// SignReading has a meter reading certified and returns the signature.
func (c *Client) SignReading(ctx context.Context, charge model.Charge) (string, error) {
	return c.post(ctx, "/readings", charge)
}

// HoldBay asks the station's operator to hold a bay and returns its code.
func (c *Client) HoldBay(ctx context.Context, reservation model.Reservation) (string, error) {
	return c.post(ctx, "/holds", reservation)
}

// ReportFunds declares the money that is held for drivers.
func (c *Client) ReportFunds(ctx context.Context, cents int64) error {
	_, err := c.post(ctx, "/funds", map[string]int64{"cents": cents})
	return err
}

func (c *Client) post(ctx context.Context, path string, payload any) (string, error) {
	body, err := json.Marshal(payload)
	if err != nil {
		return "", err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.baseURL+path, bytes.NewReader(body))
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
		return "", fmt.Errorf("roaming hub answered %s with %s", path, response.Status)
	}
	var answer struct {
		Reference string `json:"reference"`
	}
	err = json.NewDecoder(response.Body).Decode(&answer)
	return answer.Reference, err
}
