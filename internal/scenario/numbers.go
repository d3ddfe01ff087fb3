package scenario

import (
	"errors"
	"fmt"
	"strings"

	"github.com/brunt-dev/brunt/internal/input"
	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/stats"
)

// ParseRate reads starts a second, or with a unit after a slash.
func ParseRate(text string) (float64, error) {
	number, unit, _ := strings.Cut(text, "/")
	n, ok := input.ParseNumber(number)
	per, known := map[string]float64{"": 1, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600}[strings.ToLower(unit)]
	if !ok || !known {
		return 0, errors.New("write requests a second, such as 500, 0.5 or 10k, or a minute, such as 30/m")
	}
	if n /= per; n < load.MinRate || n > load.MaxRate {
		return 0, fmt.Errorf("the rate must be from one an hour to %s a second", stats.FormatNumber(load.MaxRate))
	}
	return n, nil
}
