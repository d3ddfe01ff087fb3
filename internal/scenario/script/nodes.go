package script

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/brunt-dev/brunt/internal/input"
	"github.com/brunt-dev/brunt/internal/input/yamlfile"
	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/units"
)

// reader adds what only a scenario has.
type reader struct{ yamlfile.Reader }

func (r *reader) mapping(n *yaml.Node, known []key) yamlfile.Mapping {
	return r.Mapping(n, namesOf(known)...)
}

// oneOf returns which of the keys m has, or "". It may have only one.
func (r *reader) oneOf(m yamlfile.Mapping, names ...string) (found string) {
	for _, name := range names {
		if m.Keys[name] != nil && found != "" {
			r.Fail(m.Keys[name], "%s and %s can't go together; is a dash missing before one of them?", found, name)
		} else if m.Keys[name] != nil {
			found = name
		}
	}
	return found
}

// only fails if m has another key than those that go with action.
func (r *reader) only(m yamlfile.Mapping, action string, allowed ...string) {
	for _, k := range stepKeys {
		if n := m.Keys[k.name]; n != nil && k.name != action && !slices.Contains(allowed, k.name) {
			r.Fail(n, "%s does not go with %s", k.name, action)
		}
	}
}

// between reads one value, or a range such as 1s..3s.
func between[T cmp.Ordered](r *reader, n *yaml.Node, parse func(string) (T, error)) (minValue, maxValue T) {
	pair := yamlfile.Parsed(&r.Reader, n, func(text string) (pair [2]T, err error) {
		from, to, isRange := strings.Cut(text, "..")
		if !isRange {
			to = from
		}
		pair[0], err = parse(strings.TrimSpace(from))
		if err == nil {
			pair[1], err = parse(strings.TrimSpace(to))
		}
		if err == nil && pair[0] > pair[1] {
			err = errors.New("the range runs backwards")
		}
		return pair, err
	})
	return pair[0], max(pair[0], pair[1])
}

func parseTime(text string) (time.Duration, error) {
	d, err := input.ParseDuration(strings.ReplaceAll(text, " ", ""))
	if err != nil || d < 0 || d > load.MaxDuration {
		return 0, errors.New("write a time such as 500ms, 30s or 2m")
	}
	return d, nil
}

func countUpTo(maxCount int) func(string) (int, error) {
	return func(text string) (int, error) { return units.ParseCount(text, 0, maxCount) }
}

// parseWeight reads a number or a percentage. Only its ratio to the other weights matters.
func parseWeight(text string) (float64, error) {
	const heaviest = 1e15
	parse := units.ParseNumber
	if strings.HasSuffix(text, "%") {
		parse = units.ParsePercent
	}
	weight, err := parse(text)
	if err != nil || weight > heaviest {
		return 0, errors.New("write a number such as 3 or 0.25, or a share such as 25%")
	}
	return weight, nil
}
