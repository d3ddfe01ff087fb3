// Counter is a fasthttp service that calls its upstream with fasthttp's client.
package main

import (
	"log"
	"os"
	"sync"

	"github.com/valyala/fasthttp"
)

type counter struct {
	mu       sync.Mutex
	upstream string
	last     []byte
}

func (c *counter) handle(ctx *fasthttp.RequestCtx) {
	c.mu.Lock() // want
	defer c.mu.Unlock()
	var err error
	if _, c.last, err = fasthttp.Get(c.last[:0], c.upstream); err != nil {
		ctx.Error(err.Error(), fasthttp.StatusBadGateway)
		return
	}
	ctx.Write(c.last)
}

func main() {
	c := &counter{upstream: os.Getenv("UPSTREAM_URL") + "/?ms=2"}
	log.Fatal(fasthttp.ListenAndServe(os.Args[1], c.handle))
}
