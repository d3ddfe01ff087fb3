package script

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/scenario"
)

// reader takes values from a file's nodes. After its first error it goes on with
// zero values, so that callers need check only once. It takes a nil node for a
// key that is missing.
type reader struct {
	path   string
	err    error
	visits int
	depth  int
}

const (
	// maxVisits bounds a file's nodes with its aliases written out.
	maxVisits = 2_000_000
	maxDepth  = 64
)

func (r *reader) where(n *yaml.Node) string {
	return fmt.Sprintf("%s:%d:%d: ", r.path, n.Line, n.Column)
}

func (r *reader) fail(n *yaml.Node, format string, arguments ...any) {
	if r.err == nil {
		r.err = errors.New(r.where(n) + fmt.Sprintf(format, arguments...))
	}
}

// check reports whether all is well so far.
func (r *reader) check(n *yaml.Node, err error) bool {
	if err != nil {
		r.fail(n, "%v", err)
	}
	return r.err == nil
}

// enter reports whether to read what is within n. Call leave either way.
func (r *reader) enter(n *yaml.Node) bool {
	if r.depth++; r.depth > maxDepth && n != nil {
		r.fail(n, "this is nested more than %d deep, or an alias contains itself", maxDepth)
	}
	return r.err == nil && n != nil
}

func (r *reader) leave() { r.depth-- }

func (r *reader) resolve(n *yaml.Node) *yaml.Node {
	if n == nil || r.err != nil {
		return nil
	}
	if r.visits++; r.visits > maxVisits {
		r.fail(n, "with its aliases written out, the file has more than %d values", maxVisits)
	}
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// entry is a key and its value.
type entry struct{ key, value *yaml.Node }

// entries is a mapping's, in order, with those that it merges in first.
func (r *reader) entries(n *yaml.Node) (all []entry) {
	defer r.leave()
	if n = r.resolve(n); !r.enter(n) || isNull(n) {
		return nil
	} else if n.Kind != yaml.MappingNode {
		r.fail(n, "names and values are needed here, as name: value")
		return nil
	}
	var merged []entry
	seen := map[string]bool{}
	for pair := range slices.Chunk(n.Content, 2) {
		switch name := r.text(pair[0]); {
		case name == "<<":
			for _, other := range r.list(pair[1]) {
				merged = append(merged, r.entries(other)...)
			}
		case seen[name]:
			r.fail(pair[0], "%q is given twice", name)
		default:
			seen[name], all = true, append(all, entry{pair[0], r.resolve(pair[1])})
		}
	}
	merged = slices.DeleteFunc(merged, func(e entry) (overridden bool) {
		overridden, seen[e.key.Value] = seen[e.key.Value], true
		return overridden
	})
	if r.err != nil {
		return nil
	}
	return append(merged, all...)
}

// mapping is the values of a mapping whose keys are known.
type mapping struct {
	*yaml.Node
	values, keys map[string]*yaml.Node
}

func (r *reader) mapping(n *yaml.Node, known []key) mapping {
	m, names := mapping{n, map[string]*yaml.Node{}, map[string]*yaml.Node{}}, namesOf(known)
	for _, e := range r.entries(n) {
		name := strings.ToLower(strings.TrimSpace(e.key.Value))
		switch {
		case strings.HasPrefix(name, "x-"): // a place for anchors
		case !slices.Contains(names, name):
			r.fail(e.key, "there is no key %q here%s", e.key.Value, cmp.Or(scenario.Suggest(name, names), "; there are "+strings.Join(names, ", ")))
		case m.keys[name] != nil:
			r.fail(e.key, "%q is given twice", name)
		default:
			m.values[name], m.keys[name] = e.value, e.key
		}
	}
	return m
}

// oneOf returns which of the keys m has, or "". It may have only one.
func (r *reader) oneOf(m mapping, names ...string) (found string) {
	for _, name := range names {
		if m.keys[name] != nil && found != "" {
			r.fail(m.keys[name], "%s and %s can't go together; is a dash missing before one of them?", found, name)
		} else if m.keys[name] != nil {
			found = name
		}
	}
	return found
}

// only fails if m has another key than those that go with action.
func (r *reader) only(m mapping, action string, allowed ...string) {
	for _, k := range stepKeys {
		if n := m.keys[k.name]; n != nil && k.name != action && !slices.Contains(allowed, k.name) {
			r.fail(n, "%s does not go with %s", k.name, action)
		}
	}
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

// list takes one value for a list of one.
func (r *reader) list(n *yaml.Node) (items []*yaml.Node) {
	if n = r.resolve(n); n == nil || isNull(n) {
		return nil
	} else if n.Kind != yaml.SequenceNode {
		return []*yaml.Node{n}
	}
	for _, item := range n.Content {
		if item = r.resolve(item); item != nil {
			items = append(items, item)
		}
	}
	return items
}

// unquoted reports whether n is a {{value}} that YAML took for a mapping in a mapping.
func unquoted(n *yaml.Node) bool {
	return n.Kind == yaml.MappingNode && len(n.Content) == 2 && n.Content[0].Kind == yaml.MappingNode
}

const needsQuotes = `put quotes around a value that starts with {{, as in "{{name}}"`

func (r *reader) text(n *yaml.Node) string {
	switch n = r.resolve(n); {
	case n == nil || isNull(n):
	case unquoted(n):
		r.fail(n, needsQuotes)
	case n.Kind != yaml.ScalarNode:
		r.fail(n, "one value is needed here, not a list or a mapping")
	default:
		return n.Value
	}
	return ""
}

func (r *reader) texts(n *yaml.Node) (all []string) {
	for _, item := range r.list(n) {
		all = append(all, r.text(item))
	}
	return all
}

// word returns one of the choices; the first if n is nil.
func (r *reader) word(n *yaml.Node, choices ...string) string {
	word := strings.ToLower(strings.TrimSpace(r.text(n)))
	if n == nil || slices.Contains(choices, word) {
		return cmp.Or(word, choices[0])
	}
	r.fail(n, "write %s%s", strings.Join(choices, " or "), scenario.Suggest(word, choices))
	return choices[0]
}

func (r *reader) flag(n *yaml.Node, byDefault bool) bool {
	switch strings.ToLower(r.text(n)) {
	case "true", "yes", "on":
		return true
	case "false", "no", "off":
		return false
	}
	if n != nil {
		r.fail(n, "write true or false")
	}
	return byDefault
}

// parsed is the zero value if n is nil.
func parsed[T any](r *reader, n *yaml.Node, parse func(string) (T, error)) (value T) {
	if text := strings.TrimSpace(r.text(n)); n != nil && r.err == nil {
		var err error
		value, err = parse(text)
		r.check(n, err)
	}
	return value
}

// between reads one value, or a range such as 1s..3s.
func between[T cmp.Ordered](r *reader, n *yaml.Node, parse func(string) (T, error)) (least, most T) {
	pair := parsed(r, n, func(text string) (pair [2]T, err error) {
		from, to, isRange := strings.Cut(text, "..")
		if !isRange {
			to = from
		}
		if pair[0], err = parse(strings.TrimSpace(from)); err == nil {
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
	d, err := scenario.ParseDuration(strings.ReplaceAll(text, " ", ""))
	if err != nil || d < 0 || d > load.MaxDuration {
		return 0, errors.New("write a time such as 500ms, 30s or 2m")
	}
	return d, nil
}

func countUpTo(most int) func(string) (int, error) {
	return func(text string) (int, error) {
		n, ok := scenario.ParseNumber(text)
		if !ok || n != float64(int(n)) || n > float64(most) {
			return 0, fmt.Errorf("write a whole number up to %d", most)
		}
		return int(n), nil
	}
}

// parseShare reads "30%" as 0.3, and any other number as it is.
func parseShare(text string) (float64, error) {
	number, isPercent := strings.CutSuffix(text, "%")
	n, ok := scenario.ParseNumber(strings.TrimSpace(number))
	if isPercent {
		n /= 100
	}
	if !ok || n > 1e15 {
		return 0, errors.New("write a number such as 3 or 0.25, or a share such as 25%")
	}
	return n, nil
}
