// Package partner calls the outside services: tax, payments, promotions and mail.
package partner

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"accuracy.example/rentals/internal/faults"
)

// Client reaches every partner through one gateway.
type Client struct {
	base    string
	http    *http.Client
	faults  faults.Set
	charges *semaphore.Weighted

	taxMu      sync.Mutex // guards taxToken and taxExpires
	taxToken   string
	taxExpires time.Time
}

// New returns a client for the gateway at base.
func New(base string, f faults.Set) *Client {
	transport := &http.Transport{
		MaxIdleConnsPerHost:   256,
		IdleConnTimeout:       time.Minute,
		ResponseHeaderTimeout: 5 * time.Second,
	}
	maxCharges := int64(256)
	if f.PaymentSlots {
		maxCharges = 2 // want payment-slots
	}
	charges := semaphore.NewWeighted(maxCharges)
	return &Client{base: base, http: &http.Client{Transport: transport}, faults: f, charges: charges}
}

// post sends in as JSON. If it succeeds, the caller closes the response's body.
func (c *Client) post(ctx context.Context, path string, in any) (*http.Response, error) {
	body, err := json.Marshal(in)
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.base+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := c.http.Do(req)
	if err != nil {
		return nil, err
	}
	if resp.StatusCode != http.StatusOK {
		resp.Body.Close()
		return nil, fmt.Errorf("POST %s: %s", path, resp.Status)
	}
	return resp, nil
}

// call sends in, and decodes the response as a T.
func call[T any](ctx context.Context, c *Client, path string, in any) (T, error) {
	var out T
	resp, err := c.post(ctx, path, in)
	if err != nil {
		return out, err
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	if err != nil {
		return out, err
	}
	err = json.Unmarshal(data, &out)
	return out, err
}

type tokenResponse struct{ Token string }

type taxRequest struct {
	Token       string `json:"token"`
	Destination string `json:"destination"`
	Cents       int64  `json:"cents"`
}

// Tax is what a destination levies on a stay.
type Tax struct{ Cents int64 }

// TouristTax returns the tax on a stay that costs so many cents.
func (c *Client) TouristTax(ctx context.Context, destination string, cents int64) (Tax, error) {
	if c.faults.TaxTokenLock {
		c.taxMu.Lock()         // want tax-token-lock
		defer c.taxMu.Unlock() // want tax-token-lock
		token, err := c.tokenLocked(ctx)
		if err != nil {
			return Tax{}, err
		}
		return call[Tax](ctx, c, "/tax/assess", taxRequest{token, destination, cents}) // want tax-token-lock
	}
	c.taxMu.Lock()
	token, err := c.tokenLocked(ctx)
	c.taxMu.Unlock()
	if err != nil {
		return Tax{}, err
	}
	return call[Tax](ctx, c, "/tax/assess", taxRequest{token, destination, cents})
}

// tokenLocked returns the tax service's token, renewing it if needed. The caller holds taxMu.
func (c *Client) tokenLocked(ctx context.Context) (string, error) {
	if time.Now().After(c.taxExpires) {
		fresh, err := call[tokenResponse](ctx, c, "/tax/token", nil)
		if err != nil {
			return "", err
		}
		c.taxToken, c.taxExpires = fresh.Token, time.Now().Add(time.Hour)
	}
	return c.taxToken, nil
}

// Charge takes the payment for a booking.
func (c *Client) Charge(ctx context.Context, reference string, cents int64) error {
	if err := c.charges.Acquire(ctx, 1); err != nil { // want payment-slots
		return err
	}
	defer c.charges.Release(1)
	_, err := call[struct{}](ctx, c, "/payments/charge", map[string]any{"reference": reference, "cents": cents})
	return err
}

// Promotions returns the current discount of each destination, in percent.
func (c *Client) Promotions(ctx context.Context) (map[string]int64, error) {
	return call[map[string]int64](ctx, c, "/promotions/export", nil)
}

// Mail is a templated email about a booking.
type Mail struct {
	Template  string `json:"template"`
	Reference string `json:"reference"`
}

// SendMail hands one email to the provider.
func (c *Client) SendMail(ctx context.Context, m Mail) error {
	if c.faults.MailBody {
		_, err := c.post(ctx, "/mail/send", m) // want mail-body
		return err
	}
	_, err := call[struct{}](ctx, c, "/mail/send", m)
	return err
}
