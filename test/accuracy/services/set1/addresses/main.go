// Addresses resolves a street address to a delivery zone.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"
)

type match struct {
	Zone     int    `json:"value"`
	Provider string `json:"provider"`
}

type outcome struct {
	match match
	err   error
}

type provider struct{ name, url string }

var client = &http.Client{Timeout: 2 * time.Second, Transport: &http.Transport{MaxIdleConnsPerHost: 256}}

func (p provider) lookup(address string) (match, error) {
	m := match{Provider: p.name}
	resp, err := client.Get(p.url + "&q=" + url.QueryEscape(address))
	if err != nil {
		return m, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return m, fmt.Errorf("%s: %s", p.name, resp.Status)
	}
	err = json.NewDecoder(resp.Body).Decode(&m)
	return m, err
}

// resolve returns the first good answer.
func resolve(ctx context.Context, providers []provider, address string) (match, error) {
	outcomes := make(chan outcome)
	for _, p := range providers {
		go func() {
			m, err := p.lookup(address)
			outcomes <- outcome{m, err} // want
		}()
	}
	var last error
	for range providers {
		select {
		case o := <-outcomes:
			if o.err == nil {
				return o.match, nil
			}
			last = o.err
		case <-ctx.Done():
			return match{}, ctx.Err()
		}
	}
	return match{}, last
}

func main() {
	base := os.Getenv("UPSTREAM_URL")
	providers := []provider{{"postal", base + "/postal?ms=3"}, {"atlas", base + "/atlas?ms=7"}}
	http.HandleFunc("GET /geocode", func(w http.ResponseWriter, r *http.Request) {
		address := strings.Join(strings.Fields(strings.ToLower(r.FormValue("q"))), " ")
		if address == "" {
			http.Error(w, "q is required", http.StatusBadRequest)
			return
		}
		m, err := resolve(r.Context(), providers, address)
		if err != nil {
			http.Error(w, "lookup failed", http.StatusBadGateway)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		json.NewEncoder(w).Encode(m)
	})
	log.Fatal(http.ListenAndServe(os.Args[1], nil))
}
