package cli

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/brunt-dev/brunt/internal/input"
	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/scenario"
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/units"
)

// parsed is a flag whose value is read by a function.
type parsed[T any] struct {
	into  *T
	kind  string
	parse func(string) (T, error)
}

func (p parsed[T]) Type() string   { return p.kind }
func (p parsed[T]) String() string { return "" }

func (p parsed[T]) Set(text string) (err error) {
	*p.into, err = p.parse(strings.TrimSpace(text))
	return err
}

func rateFlag(into *float64) parsed[float64] {
	return parsed[float64]{into, "rate", scenario.ParseRate}
}

func countFlag[T int | uint64](into *T, maxCount T) parsed[T] {
	return parsed[T]{into, "count", func(text string) (T, error) { return units.ParseCount(text, 1, maxCount) }}
}

func durationFlag(into *time.Duration, minDuration time.Duration) parsed[time.Duration] {
	return parsed[time.Duration]{into, "time", func(text string) (time.Duration, error) {
		d, err := input.ParseDuration(text)
		if err != nil || d < minDuration || d > load.MaxDuration {
			return 0, fmt.Errorf("write a time from %s to %.0fh, such as 500ms, 30s or 2m",
				minDuration, load.MaxDuration.Hours())
		}
		return d, nil
	}}
}

// conditionsFlag may be repeated, and every use counts.
func conditionsFlag(into *stats.SLO, parse func(string) (stats.SLO, error)) parsed[stats.SLO] {
	return parsed[stats.SLO]{into, "conditions", func(text string) (stats.SLO, error) {
		more, err := parse(text)
		return append(*into, more...), err
	}}
}

// profileFlag is in whole seconds, as net/http/pprof wants.
func profileFlag(into *time.Duration) parsed[time.Duration] {
	const longest = 2 * time.Minute
	return parsed[time.Duration]{into, "time", func(text string) (time.Duration, error) {
		d, err := input.ParseDuration(text)
		if err != nil || d < time.Second || d > longest || d%time.Second != 0 {
			return 0, errors.New("write whole seconds, from 1s to 2m")
		}
		return d, nil
	}}
}

func shareFlag(into *float64) parsed[float64] {
	return parsed[float64]{into, "share", func(text string) (float64, error) {
		share, err := units.ParseShare(text)
		if err != nil || share == 0 {
			return 0, units.Advise(err, "write a share from above 0%% to 100%%, such as 25%%")
		}
		return share, nil
	}}
}

// coresFlag also takes Kubernetes's thousandths.
func coresFlag(into *float64) parsed[float64] {
	return parsed[float64]{into, "cores", func(text string) (float64, error) {
		number, isMilli := strings.CutSuffix(text, "m")
		n, err := units.ParseNumber(number)
		if isMilli {
			n /= 1000
		}
		if err != nil || n < 0.01 || n > 4096 {
			return 0, errors.New("write cores from 0.01 to 4,096, such as 2, 0.5 or 500m")
		}
		return n, nil
	}}
}

// sizeFlag is for the memory of a service.
func sizeFlag(into *int64) parsed[int64] {
	const minBytes, maxBytes = 4 << 20, 1 << 50
	return parsed[int64]{into, "size", func(text string) (int64, error) {
		bytes, err := units.ParseContainerMemory(text)
		if err != nil || bytes < minBytes || bytes > maxBytes {
			return 0, errors.New("write a size of at least 4Mi, such as 512Mi or 2G")
		}
		return int64(bytes), nil
	}}
}

func sizeBetween(into *int, minBytes, maxBytes float64, advice string) parsed[int] {
	return parsed[int]{into, "size", func(text string) (int, error) {
		bytes, err := units.ParseSize(text)
		if err != nil || bytes < minBytes || bytes > maxBytes {
			return 0, units.Advise(err, "write a size %s", advice)
		}
		return int(bytes), nil
	}}
}

// ageFlag also takes days.
func ageFlag(into *time.Duration) parsed[time.Duration] {
	return parsed[time.Duration]{into, "time", func(text string) (time.Duration, error) {
		if days, inDays := strings.CutSuffix(text, "d"); inDays {
			if n, err := units.ParseNumber(days); err == nil && n > 0 && n < 100_000 {
				return time.Duration(n * 24 * float64(time.Hour)), nil
			}
		} else if d, err := time.ParseDuration(text); err == nil && d > 0 {
			return d, nil
		}
		return 0, errors.New("write a time with its unit, such as 12h or 30d")
	}}
}

var tagForm = regexp.MustCompile(`^[\pL\pN][\pL\pN._/:=+-]*$`)

// tagsFlag may be repeated.
func tagsFlag(into *[]string) parsed[[]string] {
	return parsed[[]string]{into, "tag", func(text string) ([]string, error) {
		if !tagForm.MatchString(text) || utf8.RuneCountInString(text) > 64 {
			return nil, errors.New("a tag is up to 64 letters, digits and ._/:=+-, and starts with a letter or digit")
		}
		return append(*into, text), nil
	}}
}
