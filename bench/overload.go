//go:build linux

package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brunt-dev/brunt/bench/rig"
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

const (
	collapsingServer = "a pool of workers that slow down as their queue grows"
	poolWorkers      = 20
	overloadFor      = 30 * time.Second
	timely           = 500 * time.Millisecond
)

// collapsing does all that it has been sent, whether or not anybody still waits for it.
func collapsing() http.HandlerFunc {
	const work, halvedBy = 20 * time.Millisecond, 100
	var waiting atomic.Int64
	slots := make(chan struct{}, poolWorkers)
	return func(http.ResponseWriter, *http.Request) {
		waiting.Add(1)
		slots <- struct{}{}
		time.Sleep(work + work*time.Duration(waiting.Add(-1))/halvedBy)
		<-slots
	}
}

// tierShares are of the offered load, so P0 asks for 60% of capacity.
var tierShares = []float64{0.2, 0.4, 0.4}

func (b *bench) gatewayOverload() error {
	var capacity float64
	if err := b.withServer(collapsingServer, func(address string) error {
		run, _, err := rig.RunBrunt(b.bruntCommand("run", "-d10s", "--no-observe", "-c", fmt.Sprint(poolWorkers+2), "http://"+address+"/work"))
		if err == nil {
			capacity = run.Rate.OK
		}
		return err
	}); err != nil {
		return err
	}
	// A substitute has a status of its own, so that it is not counted as the backend's.
	tiered := b.gateway("brunt-gateway", "", "}\n- {match: /work/0, upstream: api, tier: P0}\n- {match: /work/2, upstream: api, tier: P2, degrade: {static: {status: 203}}")
	proxies := []proxy{tiered, {name: "no gateway"}}
	if installed("nginx") {
		proxies = append(proxies, nginx, nginxProxy("nginx, told the knee (max_conns)", fmt.Sprint("max_conns=", poolWorkers+2), ""))
	}
	fmt.Printf("Capacity: %.0f/s.\n\n| In front | Timely from the backend, of capacity | P0 | P1 | P2 | P2 with substitutes |\n|---|--:|--:|--:|--:|--:|\n", capacity)
	rows := make([][5][]float64, len(proxies))
	for range min(b.rounds, 3) {
		for i, p := range proxies {
			runs, err := b.overload(p, capacity)
			if err != nil {
				return err
			}
			var served float64
			for tier, run := range runs {
				served += float64(run.Status["200"])
				rows[i][1+tier] = append(rows[i][1+tier], float64(run.Status["200"])/float64(run.Requests.Scheduled))
			}
			rows[i][0] = append(rows[i][0], served/overloadFor.Seconds()/capacity)
			rows[i][4] = append(rows[i][4], float64(runs[2].Requests.OK)/float64(runs[2].Requests.Scheduled))
		}
	}
	for i, p := range proxies {
		fmt.Print("| ", p.name)
		for _, shares := range rows[i] {
			fmt.Printf(" | %.1f%% (%.1f to %.1f)", 100*stats.Median(shares), 100*slices.Min(shares), 100*slices.Max(shares))
		}
		fmt.Println(" |")
	}
	return nil
}

// overload steps from half the capacity to three times it, and returns each tier's run from that moment.
func (b *bench) overload(p proxy, capacity float64) (runs [3]store.Run, err error) {
	err = b.withServer(collapsingServer, func(address string) error {
		origin := "http://" + address
		if p.command != nil {
			r, err := b.startProxy(p, setup{upstream: address})
			if err != nil {
				return err
			}
			defer r.stop()
			origin = r.origin
		}
		offer := func(tier int, rate float64, length time.Duration) error {
			// It exits with an error if nothing succeeded, and that is a result here.
			printed, _ := b.bruntCommand("run", "-t1", "-c3000", "--no-observe", "--timeout", timely.String(), "-R", fmt.Sprint(int(rate)), "-d", length.String(), fmt.Sprint(origin, "/work/", tier)).Output()
			runs[tier] = store.Run{}
			return json.Unmarshal(printed, &runs[tier])
		}
		errs := [len(runs)]error{offer(1, capacity/2, 3*time.Second)}
		var all sync.WaitGroup
		for tier, share := range tierShares {
			all.Go(func() { errs[tier] = cmp.Or(errs[tier], offer(tier, 3*capacity*share, overloadFor)) })
		}
		all.Wait()
		return errors.Join(errs[:]...)
	})
	return runs, err
}
