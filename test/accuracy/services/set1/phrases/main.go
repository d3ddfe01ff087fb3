// Phrases translates a message line by line.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
)

type engine struct {
	url    string
	client *fasthttp.Client
	slots  *semaphore.Weighted
	billed atomic.Int64 // bytes of source text
}

func (e *engine) translate(ctx context.Context, lang string, line []byte) (string, error) {
	if err := e.slots.Acquire(ctx, 1); err != nil { // want
		return "", err
	}
	defer e.slots.Release(1)

	req, resp := fasthttp.AcquireRequest(), fasthttp.AcquireResponse()
	defer fasthttp.ReleaseRequest(req)
	defer fasthttp.ReleaseResponse(resp)
	req.SetRequestURI(e.url)
	req.URI().QueryArgs().Set("to", lang)
	req.Header.SetMethod(fasthttp.MethodPost)
	req.SetBody(line)
	if err := e.client.DoTimeout(req, resp, time.Second); err != nil {
		return "", err
	}
	if resp.StatusCode() != fasthttp.StatusOK {
		return "", fmt.Errorf("engine: status %d", resp.StatusCode())
	}
	e.billed.Add(int64(len(line)))
	var out struct {
		Text string `json:"text"`
	}
	err := json.Unmarshal(resp.Body(), &out)
	return out.Text, err
}

func (e *engine) handle(rc *fasthttp.RequestCtx) {
	if !rc.IsPost() || string(rc.Path()) != "/translate" {
		rc.NotFound()
		return
	}
	lang := string(rc.QueryArgs().Peek("to"))
	lines := bytes.Split(rc.PostBody(), []byte("\n"))
	done := make([]string, len(lines))

	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	g, ctx := errgroup.WithContext(ctx)
	for i, line := range lines {
		g.Go(func() (err error) {
			done[i], err = e.translate(ctx, lang, line)
			return err
		})
	}
	if err := g.Wait(); err != nil {
		rc.Error("translation failed", fasthttp.StatusBadGateway)
		return
	}
	rc.SetBodyString(strings.Join(done, "\n"))
}

func main() {
	e := &engine{
		url:    os.Getenv("UPSTREAM_URL") + "/translate?ms=12&bytes=40",
		client: &fasthttp.Client{MaxConnsPerHost: 1024},
		slots:  semaphore.NewWeighted(16),
	}
	srv := &fasthttp.Server{Handler: e.handle, MaxRequestBodySize: 8 << 10}
	log.Fatal(srv.ListenAndServe(os.Args[1]))
}
