// Package yamlfile reads values from YAML, with errors that name the file, line and column.
package yamlfile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/brunt-dev/brunt/internal/input"
)

// Reader takes values from a file's nodes. After its first error it goes on with
// zero values, so that callers need check only once. It takes a nil node for a
// key that is missing.
type Reader struct {
	Path   string
	Err    error // the first
	visits int
	depth  int
}

const (
	// maxVisits bounds a file's nodes with its aliases written out.
	maxVisits = 2_000_000
	maxDepth  = 64
)

// Where is "file:line:column: ".
func (r *Reader) Where(n *yaml.Node) string {
	return fmt.Sprintf("%s:%d:%d: ", r.Path, n.Line, n.Column)
}

// Fail notes an error at n, unless there is one already.
func (r *Reader) Fail(n *yaml.Node, format string, arguments ...any) {
	if r.Err == nil {
		r.Err = errors.New(r.Where(n) + fmt.Sprintf(format, arguments...))
	}
}

// Check reports whether all is well so far.
func (r *Reader) Check(n *yaml.Node, err error) bool {
	if err != nil {
		r.Fail(n, "%v", err)
	}
	return r.Err == nil
}

// Enter reports whether to read what is within n. Call Leave either way.
func (r *Reader) Enter(n *yaml.Node) bool {
	r.depth++
	if r.depth > maxDepth && n != nil {
		r.Fail(n, "this is nested more than %d deep, or an alias contains itself", maxDepth)
	}
	return r.Err == nil && n != nil
}

// Leave follows Enter.
func (r *Reader) Leave() { r.depth-- }

// Resolve follows an alias.
func (r *Reader) Resolve(n *yaml.Node) *yaml.Node {
	if n == nil || r.Err != nil {
		return nil
	}
	r.visits++
	if r.visits > maxVisits {
		r.Fail(n, "with its aliases written out, the file has more than %d values", maxVisits)
	}
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// Entry is a key and its value.
type Entry struct{ Key, Value *yaml.Node }

// Entries is a mapping's, in order, with those that it merges in first.
func (r *Reader) Entries(n *yaml.Node) (all []Entry) {
	defer r.Leave()
	n = r.Resolve(n)
	if !r.Enter(n) || IsNull(n) {
		return nil
	} else if n.Kind != yaml.MappingNode {
		r.Fail(n, "names and values are needed here, as name: value")
		return nil
	}
	var merged []Entry
	seen := map[string]bool{}
	for pair := range slices.Chunk(n.Content, 2) {
		switch name := r.Text(pair[0]); {
		case name == "<<" && pair[0].Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) == 0:
			for _, other := range r.List(pair[1]) {
				merged = append(merged, r.Entries(other)...)
			}
		case seen[name]:
			r.Fail(pair[0], "%q is given twice", name)
		default:
			seen[name], all = true, append(all, Entry{pair[0], r.Resolve(pair[1])})
		}
	}
	merged = slices.DeleteFunc(merged, func(e Entry) (overridden bool) {
		overridden, seen[e.Key.Value] = seen[e.Key.Value], true
		return overridden
	})
	if r.Err != nil {
		return nil
	}
	return append(merged, all...)
}

// Mapping is the values of a mapping whose keys are known.
type Mapping struct {
	*yaml.Node
	Values, Keys map[string]*yaml.Node
}

// Mapping fails at a key that is not among the names. Letter case is ignored.
func (r *Reader) Mapping(n *yaml.Node, names ...string) Mapping {
	m := Mapping{n, map[string]*yaml.Node{}, map[string]*yaml.Node{}}
	for _, e := range r.Entries(n) {
		name := strings.ToLower(strings.TrimSpace(e.Key.Value))
		switch {
		case strings.HasPrefix(name, "x-"): // a place for anchors
		case !slices.Contains(names, name) && slices.Contains(names, "secret") && input.Suggest(name, names) == "": // it may be a piece of one
			r.Fail(e.Key, "there is no such key here; there are %s", strings.Join(names, ", "))
		case !slices.Contains(names, name):
			r.Fail(e.Key, "there is no key %q here%s",
				e.Key.Value, cmp.Or(input.Suggest(name, names), "; there are "+strings.Join(names, ", ")))
		case m.Keys[name] != nil:
			r.Fail(e.Key, "%q is given twice", name)
		default:
			m.Values[name], m.Keys[name] = e.Value, e.Key
		}
	}
	return m
}

// IsNull reports whether the value was left out.
func IsNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

// List takes one value for a list of one.
func (r *Reader) List(n *yaml.Node) (items []*yaml.Node) {
	n = r.Resolve(n)
	if n == nil || IsNull(n) {
		return nil
	} else if n.Kind != yaml.SequenceNode {
		return []*yaml.Node{n}
	}
	for _, item := range n.Content {
		item = r.Resolve(item)
		if item != nil {
			items = append(items, item)
		}
	}
	return items
}

// Unquoted reports whether n is a {{value}} that YAML took for a mapping in a mapping.
func Unquoted(n *yaml.Node) bool {
	return n.Kind == yaml.MappingNode && len(n.Content) == 2 && n.Content[0].Kind == yaml.MappingNode
}

// NeedsQuotes is what to say of a value that is Unquoted.
const NeedsQuotes = `put quotes around a value that starts with {{, as in "{{name}}"`

// Text is a single value as it was written.
func (r *Reader) Text(n *yaml.Node) string {
	n = r.Resolve(n)
	switch {
	case n == nil || IsNull(n):
	case Unquoted(n):
		r.Fail(n, NeedsQuotes)
	case n.Kind != yaml.ScalarNode:
		r.Fail(n, "one value is needed here, not a list or a mapping")
	default:
		return n.Value
	}
	return ""
}

// Texts is Text for each of a List.
func (r *Reader) Texts(n *yaml.Node) (all []string) {
	for _, item := range r.List(n) {
		all = append(all, r.Text(item))
	}
	return all
}

// Word returns one of the choices; the first if n is nil.
func (r *Reader) Word(n *yaml.Node, choices ...string) string {
	word := strings.ToLower(strings.TrimSpace(r.Text(n)))
	if n == nil || slices.Contains(choices, word) {
		return cmp.Or(word, choices[0])
	}
	r.Fail(n, "write %s%s", strings.Join(choices, " or "), input.Suggest(word, choices))
	return choices[0]
}

// Flag reads true or false, in any of their usual words.
func (r *Reader) Flag(n *yaml.Node, byDefault bool) bool {
	switch strings.ToLower(r.Text(n)) {
	case "true", "yes", "on":
		return true
	case "false", "no", "off":
		return false
	}
	if n != nil {
		r.Fail(n, "write true or false")
	}
	return byDefault
}

// Parsed is the zero value if n is nil.
func Parsed[T any](r *Reader, n *yaml.Node, parse func(string) (T, error)) (value T) {
	if text := strings.TrimSpace(r.Text(n)); n != nil && r.Err == nil {
		var err error
		value, err = parse(text)
		r.Check(n, err)
	}
	return value
}
