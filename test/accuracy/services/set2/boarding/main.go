// Boarding issues a signed pass once seat and travel documents are confirmed.
package main

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"net/url"
	"os"
	"time"

	"github.com/gin-gonic/gin"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
)

type answer struct {
	Value int `json:"value"`
}

type airline struct {
	base   string
	client *http.Client
	lanes  *semaphore.Weighted
	key    []byte
}

func (a *airline) ask(ctx context.Context, path string, into *answer) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, a.base+path, nil)
	if err != nil {
		return err
	}
	resp, err := a.client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", path, resp.Status)
	}
	return json.NewDecoder(resp.Body).Decode(into)
}

func (a *airline) documents(ctx context.Context, ref string, into *answer) error {
	if err := a.lanes.Acquire(ctx, 1); err != nil { // want
		return err
	}
	defer a.lanes.Release(1)
	return a.ask(ctx, "/documents?ms=12&ref="+ref, into)
}

func (a *airline) pass(c *gin.Context) {
	ref := url.QueryEscape(c.Param("ref"))
	var seat, clearance answer
	g, ctx := errgroup.WithContext(c.Request.Context())
	g.Go(func() error { return a.ask(ctx, "/seats?ms=3&ref="+ref, &seat) })
	g.Go(func() error { return a.documents(ctx, ref, &clearance) })
	if err := g.Wait(); err != nil {
		c.String(http.StatusBadGateway, err.Error())
		return
	}
	mac := hmac.New(sha256.New, a.key)
	fmt.Fprintf(mac, "%s/%d/%d", ref, seat.Value, clearance.Value)
	c.JSON(http.StatusOK, gin.H{"ref": ref, "seat": seat.Value, "barcode": mac.Sum(nil)})
}

func main() {
	a := &airline{
		base:   os.Getenv("UPSTREAM_URL"),
		client: &http.Client{Timeout: 5 * time.Second, Transport: &http.Transport{MaxIdleConnsPerHost: 512}},
		lanes:  semaphore.NewWeighted(8),
		key:    []byte(rand.Text()),
	}
	gin.SetMode(gin.ReleaseMode)
	r := gin.New()
	r.Use(gin.Recovery())
	r.GET("/passes/:ref", a.pass)
	log.Fatal(r.Run(os.Args[1]))
}
