// Couriers finds the drop-off point closest to a driver.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"sync"
	"sync/atomic"

	"github.com/valyala/fasthttp"
)

type point struct{ lat, lon float64 }

func (p point) kmTo(q point) float64 {
	const rad = math.Pi / 180
	ns, ew := math.Sin((q.lat-p.lat)*rad/2), math.Sin((q.lon-p.lon)*rad/2) // want
	h := ns*ns + math.Cos(p.lat*rad)*math.Cos(q.lat*rad)*ew*ew             // want
	return 12742 * math.Atan2(math.Sqrt(h), math.Sqrt(1-h))                // want
}

type network struct {
	mu      sync.RWMutex
	lockers []point
}

type match struct {
	Locker string  `json:"locker"`
	Km     float64 `json:"km"`
}

func (n *network) nearest(from point) match {
	n.mu.RLock()
	defer n.mu.RUnlock()
	best, bestKm := 0, math.Inf(1)
	for i, at := range n.lockers {
		if km := from.kmTo(at); km < bestKm {
			best, bestKm = i, km
		}
	}
	return match{fmt.Sprintf("L%05d", best), math.Round(bestKm*100) / 100}
}

func (n *network) add(p point) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.lockers = append(n.lockers, p)
}

func numbered(next fasthttp.RequestHandler) fasthttp.RequestHandler {
	var serial atomic.Uint64
	return func(ctx *fasthttp.RequestCtx) {
		next(ctx)
		ctx.Response.Header.Set("X-Request-Id", fmt.Sprintf("%012x", serial.Add(1)))
	}
}

func main() {
	var net network
	rng := rand.New(rand.NewPCG(3, 9))
	for range 24000 {
		net.add(point{43 + 12*rng.Float64(), 2 + 20*rng.Float64()})
	}
	serve := func(ctx *fasthttp.RequestCtx) {
		if string(ctx.Path()) != "/nearest" {
			ctx.NotFound()
			return
		}
		lat, errLat := ctx.QueryArgs().GetUfloat("lat")
		lon, errLon := ctx.QueryArgs().GetUfloat("lon")
		if errLat != nil || errLon != nil {
			ctx.Error("lat and lon are required", fasthttp.StatusBadRequest)
			return
		}
		ctx.SetContentType("application/json")
		if err := json.NewEncoder(ctx).Encode(net.nearest(point{lat, lon})); err != nil {
			ctx.Error(err.Error(), fasthttp.StatusInternalServerError)
		}
	}
	log.Fatal(fasthttp.ListenAndServe(os.Args[1], numbered(serve)))
}
