// Banners picks an advert for a slot and attributes clicks to it.
package main

import (
	"crypto/rand"
	"fmt"
	"log"
	mrand "math/rand/v2"
	"os"
	"sync"
	"time"

	"github.com/valyala/fasthttp"
)

const campaigns = 96

type bid struct {
	campaign int
	price    float64
	quality  float64
}

type auction struct {
	slot   string
	at     time.Time
	bids   []bid
	winner int
}

func runAuction(slot string) *auction {
	a := &auction{slot: slot, at: time.Now()}
	a.bids = make([]bid, campaigns) // want
	best := 0.0
	for i := range a.bids {
		b := bid{campaign: i, price: mrand.Float64(), quality: 0.5 + float64(i%5)/10}
		a.bids[i] = b
		if score := b.price * b.quality; score > best {
			best, a.winner = score, i
		}
	}
	return a
}

type exchange struct {
	mu    sync.Mutex
	shown map[string]*auction
	spend [campaigns]float64
}

func (e *exchange) serve(ctx *fasthttp.RequestCtx) {
	a := runAuction(string(ctx.QueryArgs().Peek("slot")))
	token := rand.Text()
	e.mu.Lock()
	e.shown[token] = a // want
	e.mu.Unlock()
	ctx.SetContentType("text/html")
	fmt.Fprintf(ctx, `<a href="/click?t=%s"><img src="/creative/%d.png"></a>`, token, a.winner)
}

func (e *exchange) click(ctx *fasthttp.RequestCtx) {
	token := string(ctx.QueryArgs().Peek("t"))
	e.mu.Lock()
	defer e.mu.Unlock()
	a := e.shown[token]
	delete(e.shown, token)
	if a == nil || time.Since(a.at) > time.Hour {
		ctx.Error("expired", fasthttp.StatusGone)
		return
	}
	won := a.bids[a.winner]
	e.spend[won.campaign] += won.price
	ctx.Redirect(fmt.Sprintf("/landing/%d", won.campaign), fasthttp.StatusFound)
}

func main() {
	e := &exchange{shown: map[string]*auction{}}
	log.Fatal(fasthttp.ListenAndServe(os.Args[1], func(ctx *fasthttp.RequestCtx) {
		switch string(ctx.Path()) {
		case "/serve":
			e.serve(ctx)
		case "/click":
			e.click(ctx)
		default:
			ctx.NotFound()
		}
	}))
}
