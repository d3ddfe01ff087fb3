// Package probe reads the state that kit/probe serves beside its profiles, and turns its knobs.
package probe

import (
	"cmp"
	"context"
	"encoding/json"
	"net/url"

	"github.com/brunt-dev/brunt/internal/collect/pages"
	"github.com/brunt-dev/brunt/internal/collect/pprof"
	"github.com/brunt-dev/brunt/internal/collect/snapshot"
	kit "github.com/brunt-dev/brunt/kit/probe"
)

const maxStatePage = 1 << 20

// Client is a service's probe. A nil one has no state and no knobs.
type Client struct{ site *pages.Site }

// Behind returns the probe that serves the profiles, or nil if they are nil or plain net/http/pprof's.
func Behind(profiles *pprof.Client) *Client {
	if profiles == nil || !profiles.IsProbe() {
		return nil
	}
	return &Client{site: profiles.Site}
}

// State returns nil unless the probe answers.
func (c *Client) State(ctx context.Context, query url.Values) *kit.State {
	if c == nil {
		return nil
	}
	page, err := c.site.Fetch(ctx, pprof.StatePage, query, pages.Patience, maxStatePage)
	state := new(kit.State)
	if err != nil || json.Unmarshal(page, state) != nil {
		return nil
	}
	return state
}

// Pools returns nil unless the probe answers. It costs the service far less than a whole state.
func (c *Client) Pools(ctx context.Context) map[string]kit.PoolStats {
	state := c.State(ctx, url.Values{"pools": {""}})
	if state == nil {
		return nil
	}
	return state.Pools
}

// Poll implements snapshot.Source. A probe that doesn't answer is no error here, since its profiles report that.
func (c *Client) Poll(ctx context.Context, now *snapshot.Snapshot) error {
	state := c.State(ctx, nil)
	if state == nil {
		return nil
	}
	now.Process = cmp.Or(state.Process, now.Process)
	now.Started, now.Module = state.Started, state.Module
	now.Runtime = RuntimeOf(state)
	now.MemoryLimit = snapshot.LimitOrZero(state.Metrics["/gc/gomemlimit:bytes"])
	now.Guards, now.Borrowed = state.Guards, state.Borrowed
	if len(state.Pools) > 0 {
		now.Pools = state.Pools
	}
	return nil
}

// RuntimeOf picks the runtime's figures out of a state.
func RuntimeOf(state *kit.State) *snapshot.Runtime {
	metrics := state.Metrics
	return &snapshot.Runtime{
		Cycles: metrics["/gc/cycles/total:gc-cycles"], Forced: metrics["/gc/cycles/forced:gc-cycles"],
		CollectorSeconds: metrics["/cpu/classes/gc/total:cpu-seconds"] - metrics["/cpu/classes/gc/mark/idle:cpu-seconds"],
		AllocatedBytes:   metrics["/gc/heap/allocs:bytes"], LiveBytes: metrics["/gc/heap/live:bytes"], GoalBytes: metrics["/gc/heap/goal:bytes"],
		Goroutines: metrics["/sched/goroutines:goroutines"], Procs: metrics["/sched/gomaxprocs:threads"],
	}
}
