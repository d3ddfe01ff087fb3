package rules

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/brunt-dev/brunt/internal/diagnose/model"
	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
	"github.com/brunt-dev/brunt/internal/evidence"
)

var _ = register(&Rule{
	ID:       "hot-key",
	Meaning:  "One key has much of a store's commands, and the time in that store matters. The service must report its keys.",
	Explains: []string{"slow-dependency", "pool-too-small"},
	check:    checkHotKey,
})

func checkHotKey(m *model.Model) []*cause {
	if len(m.Loaded.HotKeys) == 0 || !m.Overloaded {
		return nil
	}
	key := slices.MaxFunc(m.Loaded.HotKeys, func(a, b evidence.HotKey) int {
		return cmp.Compare(a.PerSecond, b.PerSecond)
	})
	inStore := func(p *model.ClassifiedSpan) bool {
		return p.Client != nil && p.Client.Protocol == evidence.ProtocolRedis
	}
	spent := m.Measure(inStore)
	if key.Share < thresholds.HotKeyShare || m.Loaded.Seconds > 0 && !m.Matters(spent) {
		return nil
	}
	has := func(d *model.Demand) bool { return d.Call != nil && d.Call.Protocol == evidence.ProtocolRedis }
	resource, _ := m.Heaviest(has)
	c := at(m, m.CallPlace(m.TopPath(inStore)))
	c.on(resource, has, key.Share)
	c.explainsAll, c.Share = true, spent.Share*key.Share
	c.Summary = fmt.Sprintf("One key, %q, has %s of the commands that go to %q.",
		key.Key, percent(key.Share), key.Store)
	c.Evidence = []string{fmt.Sprintf("the key gets %s commands a second", number(key.PerSecond))}
	c.Fix = "If it is read, keep it locally for a moment: GetCached in kit/pool/redisguard, with a LocalTTL. " +
		"If it is written, batch the writes or split the key."
	if spent.Seconds > 0 {
		c.Evidence = append(c.Evidence, "Redis takes "+describeWait(m, spent))
	}
	if !m.Loaded.Passive {
		c.Evidence = append(c.Evidence,
			"if real traffic asks for more different things than this load did, it may not be hot there")
	}
	return []*cause{c}
}
