package scenario

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/stats"
)

var numberForm = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)([kKMG]?)$`)

// ParseNumber takes wrk's suffixes. A lower-case m is left out: it could be minutes.
func ParseNumber(text string) (float64, bool) {
	m := numberForm.FindStringSubmatch(text)
	if m == nil {
		return 0, false
	}
	n, err := strconv.ParseFloat(m[1]+map[string]string{"k": "e3", "K": "e3", "M": "e6", "G": "e9"}[m[2]], 64)
	return n, err == nil
}

// ParseRate reads starts a second, or with a unit after a slash.
func ParseRate(text string) (float64, error) {
	number, unit, _ := strings.Cut(text, "/")
	n, ok := ParseNumber(number)
	per, known := map[string]float64{"": 1, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600}[strings.ToLower(unit)]
	if !ok || !known {
		return 0, errors.New("write requests a second, such as 500, 0.5 or 10k, or a minute, such as 30/m")
	}
	if n /= per; n < load.MinRate || n > load.MaxRate {
		return 0, fmt.Errorf("the rate must be from one an hour to %s a second", stats.FormatNumber(load.MaxRate))
	}
	return n, nil
}

// ParseDuration takes a bare number as seconds, as wrk does.
func ParseDuration(text string) (time.Duration, error) {
	if text != "" && strings.Trim(text, "0123456789.") == "" {
		text += "s"
	}
	return time.ParseDuration(strings.ToLower(text))
}
