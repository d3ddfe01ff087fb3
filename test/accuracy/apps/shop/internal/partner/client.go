// Package partner calls the payment provider and the carrier.
package partner

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"
)

// Client is a client of the partners' API.
type Client struct {
	base string
	http *http.Client
}

// New returns a client of the API at base.
func New(base string) *Client {
	transport := &http.Transport{MaxIdleConnsPerHost: 256, IdleConnTimeout: time.Minute}
	return &Client{base: base, http: &http.Client{Transport: transport, Timeout: 5 * time.Second}}
}

func call[T any](ctx context.Context, c *Client, method, path string) (T, error) {
	var result T
	request, err := http.NewRequestWithContext(ctx, method, c.base+path, nil)
	if err != nil {
		return result, err
	}
	response, err := c.http.Do(request)
	if err != nil {
		return result, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return result, err
	}
	if response.StatusCode != http.StatusOK {
		return result, fmt.Errorf("%s %s: %s", method, path, response.Status)
	}
	err = json.Unmarshal(body, &result)
	return result, err
}

// Charge takes the payment for an order, and returns the provider's reference.
func (c *Client) Charge(ctx context.Context, order, cents int64) (string, error) {
	path := fmt.Sprintf("/v1/charges?order=%d&cents=%d", order, cents)
	charge, err := call[map[string]string](ctx, c, http.MethodPost, path)
	return charge["reference"], err
}

// Rates returns the exchange rates from euros.
func (c *Client) Rates(ctx context.Context) (map[string]float64, error) {
	return call[map[string]float64](ctx, c, http.MethodGet, "/v1/rates")
}

// Track returns what the carrier knows of a parcel.
func (c *Client) Track(ctx context.Context, code string) (map[string]string, error) {
	return call[map[string]string](ctx, c, http.MethodGet, "/v1/parcels/"+url.PathEscape(code))
}
