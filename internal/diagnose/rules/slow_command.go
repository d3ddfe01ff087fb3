package rules

import (
	"fmt"
	"slices"

	"github.com/brunt-dev/brunt/internal/diagnose/model"
	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
	"github.com/brunt-dev/brunt/internal/evidence"
)

var _ = register(&Rule{
	ID:       "slow-command",
	Meaning:  "One Redis command or value has most of the server's time.",
	Needs:    []*Need{needsRedisServer},
	Explains: append(slices.Clone(querySymptoms), "serialization", "hot-key", "cache-stampede"),
	check:    checkSlowCommand,
})

func checkSlowCommand(m *model.Model) []*cause {
	var causes []*cause
	for _, s := range m.Servers {
		if s.Protocol != evidence.ProtocolRedis {
			continue
		}
		bulk, replyBytes := s.Bulk()
		for _, q := range ownQueries(s) {
			isSlow := q.Share() >= thresholds.HolderShare &&
				max(q.Each(), q.LongestSeconds/thresholds.StallRatio) >= thresholds.SlowCommandSeconds
			if !isSlow && q != bulk || q.Text == "EXEC" {
				continue
			}
			var size float64
			if q == bulk {
				size = replyBytes
			}
			if c := slowCommandCause(m, q, size); c != nil {
				causes = append(causes, c)
			}
		}
	}
	return causes
}

// slowCommandCause takes the size of each reply, or zero if replies are small.
func slowCommandCause(m *model.Model, q *model.Query, replyBytes float64) *cause {
	own := withDecoding(m, q)
	// Redis runs one command at a time, so the other calls' time in it is mostly a wait for this one.
	blocks := q.Busy >= thresholds.SlowCommandShare || q.LongestSeconds >= thresholds.BlockingSeconds
	has := func(d *model.Demand) bool {
		waits := d.Call != nil && d.Sample == nil && !d.ServerCPU && !d.Connects && m.ServerOf(d.Call) == q.Server
		return own(d) || blocks && waits
	}
	resource := limitOfQueries(m, has, model.ConnectionPool, model.ServiceCPU)
	c := atQuery(m, q)
	switch {
	case resource != nil:
		c.on(resource, has, thresholds.MaxRemoved)
	case replyBytes > 0 && decodesUnseen(m):
		c.resource, c.has = q.Server.Work, q.Has
	default:
		return nil
	}
	c.describeQuery(m, q)
	what := fmt.Sprintf("keeps Redis busy for %s a call", seconds(q.Each()))
	if replyBytes > 0 {
		what = fmt.Sprintf("fetches about %s a call", bytes(replyBytes))
	}
	together := "That"
	if blocks && !c.resource.IsCPU() && c.resource.Kind != model.DatabaseCPU {
		together = "With the commands that wait for it, that"
	}
	c.Summary = fmt.Sprintf("%s %s. %s %s.", c.subjectOf(q), what, together, c.takes())
	if q.LongestSeconds > 0 {
		c.Evidence = append(c.Evidence, "the longest in the slow log took "+seconds(q.LongestSeconds))
	}
	c.Fix = slowCommandFix(q.Text, replyBytes > 0)
	return c
}

func slowCommandFix(command string, isLarge bool) string {
	switch {
	case command == "KEYS", command == "SCAN":
		return command +
			" walks every key in the database. Keep the keys that you need in a set or a hash, and read that."
	case slices.Contains([]string{
		"HGETALL", "SMEMBERS", "LRANGE", "HVALS", "HKEYS", "ZRANGE", "ZREVRANGE", "ZRANGEBYSCORE", "XRANGE",
	}, command):
		return "Ask for the fields, the member or the short range that the response needs, and not for the whole collection."
	case command == "EVAL", command == "EVALSHA", command == "FCALL":
		return "Redis runs nothing else while a script does. Have the script touch fewer elements."
	case command == "DEL":
		return "Use UNLINK, which frees a large value in the background."
	case isLarge:
		return "Split the value, so that a request reads only its own part, or keep it in the service for a moment."
	}
	return "Redis runs one command at a time. Use one that touches fewer elements, or keep its result for a moment."
}
