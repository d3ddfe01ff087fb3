// Wallets keeps prepaid balances and reports each top-up for auditing.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/gin-gonic/gin"
)

type Auditor interface {
	Record(ctx context.Context, event string) error
}

type httpAuditor struct {
	client *http.Client
	url    string
}

func (a httpAuditor) Record(ctx context.Context, event string) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, a.url, strings.NewReader(event))
	if err != nil {
		return err
	}
	resp, err := a.client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("audit: %s", resp.Status)
	}
	_, err = io.Copy(io.Discard, resp.Body)
	return err
}

type Bank struct {
	audit    Auditor
	mu       sync.Mutex
	balances map[string]int64
}

func (b *Bank) TopUp(ctx context.Context, wallet string, cents int64) (int64, error) {
	b.mu.Lock() // want
	defer b.mu.Unlock()
	if err := b.audit.Record(ctx, fmt.Sprintf("topup %s %d", wallet, cents)); err != nil {
		return 0, err
	}
	b.balances[wallet] += cents
	return b.balances[wallet], nil
}

type hits struct {
	mu      sync.Mutex
	byRoute map[string]int
}

func (h *hits) count(c *gin.Context) {
	c.Next()
	h.mu.Lock()
	h.byRoute[c.FullPath()]++
	h.mu.Unlock()
}

func main() {
	client := &http.Client{Timeout: 2 * time.Second, Transport: &http.Transport{MaxIdleConnsPerHost: 256}}
	bank := &Bank{
		audit:    httpAuditor{client: client, url: os.Getenv("UPSTREAM_URL") + "/audit?ms=2"},
		balances: map[string]int64{},
	}
	stats := &hits{byRoute: map[string]int{}}

	gin.SetMode(gin.ReleaseMode)
	r := gin.New()
	r.Use(gin.Recovery(), stats.count)
	r.POST("/wallets/:id/topups", func(c *gin.Context) {
		var in struct {
			Cents int64 `json:"cents" binding:"required,gt=0"`
		}
		if err := c.ShouldBindJSON(&in); err != nil {
			c.String(http.StatusBadRequest, "bad amount")
			return
		}
		balance, err := bank.TopUp(c.Request.Context(), c.Param("id"), in.Cents)
		if err != nil {
			c.String(http.StatusBadGateway, "top-up failed")
			return
		}
		c.JSON(http.StatusOK, gin.H{"balance": balance})
	})
	log.Fatal(r.Run(os.Args[1]))
}
