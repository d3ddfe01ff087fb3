package diagnose

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/brunt-dev/brunt/internal/observe"
	"github.com/brunt-dev/brunt/internal/stats"
)

// hotShare of a store's commands on one key is more than sharding can spread.
const hotShare = 0.25

// hotKeyFindings needs the keys that the service reports. A key is a cause only if
// the time spent on its store is, as far as that can be seen.
func (c *evidenceCase) hotKeyFindings() []Finding {
	if len(c.Loaded.HotKeys) == 0 {
		return nil
	}
	key := slices.MaxFunc(c.Loaded.HotKeys, func(a, b observe.HotKey) int { return cmp.Compare(a.PerSecond, b.PerSecond) })
	inStore := func(p part) bool { return (p.outbound || p.kind == Pool) && p.client.name() == "Redis" }
	spent := c.measure(inStore)
	if key.Share < hotShare || !c.Strained || c.loaded.total > 0 && !c.matters(spent) {
		return nil
	}
	f := Finding{
		ID: "hot-key", Share: spent.share * key.Share, Site: c.topSite(inStore), weight: rootCause + spent.growth*key.Share,
		Summary:  fmt.Sprintf("One key, %q, has %s of the commands that go to %q.", key.Key, stats.FormatShare(key.Share), key.Store),
		Evidence: []string{fmt.Sprintf("it gets %s a second", stats.FormatNumber(key.PerSecond))},
		Fix:      "If it is read, keep it locally for a moment: GetCached in kit/pool/redisguard, with a LocalTTL. If it is written, batch the writes or split the key.",
	}
	if spent.seconds > 0 {
		f.Evidence = append(f.Evidence, "Redis takes "+c.describe(spent))
	}
	if !c.Loaded.Passive {
		f.Evidence = append(f.Evidence, "if real traffic asks for more different things than this load did, it may not be hot there")
	}
	return []Finding{f}
}
