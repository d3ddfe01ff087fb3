package collect

import (
	"maps"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/evidence"
)

func (r *Recording) guards() (guards []evidence.Guard, keys []evidence.HotKey) {
	for _, name := range slices.Sorted(maps.Keys(r.To.Guards)) {
		from, to := r.From.Guards[name], r.To.Guards[name]
		g := evidence.Guard{Name: name, State: to.State, Figures: to.Figures}
		if to.Calls > from.Calls && to.Refused >= from.Refused {
			g.Refused = float64(to.Refused-from.Refused) / float64(to.Calls-from.Calls)
		}
		guards = append(guards, g)
		for _, k := range to.HotKeys {
			keys = append(keys, evidence.HotKey{
				Store: strings.TrimPrefix(name, "keys "), Key: k.Key, PerSecond: k.PerSecond, Share: k.Share,
			})
		}
	}
	return guards, keys
}
