package config

import (
	"math"
	"time"

	"github.com/brunt-dev/brunt/internal/input/yamlfile"
	"github.com/brunt-dev/brunt/internal/units"
	"github.com/brunt-dev/brunt/internal/wire/message"
)

func (r *reader) rateLimit(e yamlfile.Entry) RateLimit {
	const maxBurst, longestRefill = 1_000_000_000, 366 * 24 * time.Hour
	m := r.Mapping(e.Value, "rate", "burst", "by", "shared")
	v := m.Values
	steady := value(r, r.need(m, "rate"), units.Rate{Count: 1, Period: time.Second}, parseRate)
	l := RateLimit{
		Name:     r.name(e),
		By:       value(r, v["by"], Key{Source: Address}, parseKey),
		Interval: time.Duration(float64(steady.Period) / steady.Count),
		Burst:    value(r, v["burst"], int(math.Ceil(min(steady.Count, maxBurst))), countFrom(1, maxBurst)),
		Shared:   r.Flag(v["shared"], r.Redis.URL != ""),
	}
	for _, j := range r.JWT {
		for _, c := range j.Claims {
			if l.By.Source == Header && message.Equal(l.By.Name, c.Header) {
				r.Fail(v["by"], "that header is made from a claim, so write claim:%s", c.Claim)
			}
		}
	}
	if l.Shared && r.Redis.URL == "" {
		r.Fail(v["shared"], "this needs the key redis at the top of the file")
	} else if l.Burst > int(longestRefill/l.Interval) {
		r.Fail(v["burst"], "at this rate, such a burst would take more than a year to earn")
	}
	return l
}
