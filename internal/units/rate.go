package units

import (
	"errors"
	"strings"
	"time"
)

// Rate is so many events in a period.
type Rate struct {
	Count  float64
	Period time.Duration
}

// PerSecond is the number of events in a second.
func (r Rate) PerSecond() float64 { return r.Count / r.Period.Seconds() }

var periods = map[string]time.Duration{
	"": time.Second, "s": time.Second, "sec": time.Second,
	"m": time.Minute, "min": time.Minute,
	"h": time.Hour,
	"d": 24 * time.Hour,
}

// ParseRate reads a number, as ParseNumber does, and then any of /s, /m, /h and /d. The default period is a second.
func ParseRate(text string) (Rate, error) {
	number, unit, hasPeriod := strings.Cut(text, "/")
	if q, ok := parseQuantity(number); ok && q.unit == "m" && !hasPeriod {
		return Rate{}, ambiguous(text, q.text(0)+"/m for a minute", q.text(0)+"M for millions a second")
	}
	count, err := ParseNumber(number)
	if errors.Is(err, ErrAmbiguous) {
		return Rate{}, err
	}
	period, known := periods[strings.ToLower(strings.TrimSpace(unit))]
	if err != nil || !known {
		return Rate{}, errors.New("write a rate such as 500, 0.5 or 10k a second, or 30/m or 1000/h")
	}
	return Rate{Count: count, Period: period}, nil
}
