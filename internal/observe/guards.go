package observe

import (
	"maps"
	"slices"
	"strings"
)

// Guard is a limiter, a breaker or the like that the service reports through the probe.
type Guard struct {
	Name    string             `json:"name"`
	State   string             `json:"state"`   // at the end
	Refused float64            `json:"refused"` // the share of its calls
	Figures map[string]float64 `json:"figures,omitempty"`
}

// HotKey is one that the service asks a store for very often.
type HotKey struct {
	Store, Key       string
	PerSecond, Share float64
}

func (r *Recording) guards() (guards []Guard, keys []HotKey) {
	for _, name := range slices.Sorted(maps.Keys(r.To.Guards)) {
		from, to := r.From.Guards[name], r.To.Guards[name]
		g := Guard{Name: name, State: to.State, Figures: to.Figures}
		if to.Calls > from.Calls && to.Refused >= from.Refused {
			g.Refused = float64(to.Refused-from.Refused) / float64(to.Calls-from.Calls)
		}
		guards = append(guards, g)
		for _, k := range to.HotKeys {
			keys = append(keys, HotKey{strings.TrimPrefix(name, "keys "), k.Key, k.PerSecond, k.Share})
		}
	}
	return guards, keys
}
