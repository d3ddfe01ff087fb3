// Package template fills {{values}} into text, each escaped for its place.
// Once warm, filling allocates nothing.
package template

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"strings"

	"github.com/brunt-dev/brunt/internal/load"
)

// Value is what a variable holds. The zero value is none.
type Value struct {
	Text string
	Bare bool // it is JSON as it stands: a number, a truth, an array or an object
	Set  bool
	// Source is the URL whose response it came from, against which it is resolved as a link. It may be empty.
	Source string
}

// Scope is one user's view, for one goroutine.
type Scope struct {
	Vars   []Value // by slot
	Random *rand.Rand
	User   int
	spare  []byte
	zipfs  []zipf
}

// Names says what the names in a template stand for.
type Names struct {
	// Slot finds a variable.
	Slot func(name string) (int, error)
	// Env finds the value of an environment variable.
	Env func(name string) (string, error)
	// Share is the numbers of a {{seq}} that are this generator's.
	Share load.Share
}

// source appends a value.
type source func(dst []byte, s *Scope) (filled []byte, bare bool, err error)

// segment is literal text, or a value.
type segment struct {
	text   string
	source source
	slot   *int // the variable's slot if the segment is a variable, or nil
	escape Escape
	fixed  bool // its value never changes
	raw    bool // the user asked for as little escaping as its place allows
	whole  bool // it is all of a JSON value, and so needs quotes unless it is bare
}

// Template is text with values to fill in. The zero value is empty.
type Template []segment

// Literal is text that stands for itself.
func Literal(text string) Template { return Template{{text: text}} }

// Quote returns the source of a template that stands for text.
func Quote(text string) string {
	if !strings.Contains(text, "{{") {
		return text
	}
	return strings.ReplaceAll(text, "{", `{{"{"}}`)
}

// Error is a mistake in a template.
type Error struct {
	Offset int
	error
}

// Parse reads text. Its values are not escaped until a method says for where.
func Parse(text string, names Names) (t Template, err error) {
	for at := 0; at < len(text); {
		open := strings.Index(text[at:], "{{")
		if open < 0 {
			return append(t, segment{text: text[at:]}), nil
		}
		for open += at; strings.HasPrefix(text[open:], "{{{"); open++ { // as in {{{x}}: 1}
		}
		if open > at {
			t = append(t, segment{text: text[at:open]})
		}
		words, length, err := splitWords(text[open+2:])
		var p segment
		if err == nil {
			p, err = parseValue(words, names)
		}
		if err != nil {
			return nil, Error{open, err}
		}
		t, at = append(t, p), open+2+length
	}
	return t, nil
}

// word is one of those between the braces.
type word struct {
	text   string
	quoted bool
}

// splitWords reads up to and with the closing braces.
func splitWords(text string) (words []word, length int, err error) {
	for rest := text; ; {
		rest = strings.TrimLeft(rest, " \t")
		if after, closed := strings.CutPrefix(rest, "}}"); closed && len(words) > 0 {
			return words, len(text) - len(after), nil
		}
		end := strings.IndexAny(rest, " \t}")
		if end <= 0 {
			return nil, 0, errors.New(`{{ needs a name and }}; for the braces themselves, write {{"{{"}}`)
		}
		if quote := rest[:1]; quote != `"` && quote != "'" {
			words, rest = append(words, word{rest[:end], false}), rest[end:]
		} else if inside, after, closed := strings.Cut(rest[1:], quote); closed {
			words, rest = append(words, word{inside, true}), after
		} else {
			return nil, 0, errors.New("a quote is not closed")
		}
	}
}

// In escapes t's values for a place.
func (t Template) In(place Escape) Template {
	placed := make(Template, len(t))
	for i, p := range t {
		p.escape = place
		if p.raw {
			p.escape = place.minimal()
		}
		placed[i] = p
	}
	return placed
}

// Wholly escapes its text too.
func (t Template) Wholly(place Escape) Template {
	placed := t.In(place)
	for i, p := range placed {
		placed[i].text = string(place.append(nil, []byte(p.text)))
	}
	return placed
}

// InURL escapes values for the path, and after the first "?" for the query. A
// value at the very start is taken for a URL, or the start of one.
func (t Template) InURL() Template {
	placed, place := make(Template, len(t)), Path
	for i, p := range t {
		p.escape, p.text = place, string(URL.append(nil, []byte(p.text)))
		if p.raw || i == 0 {
			p.escape = URL
		}
		placed[i] = p
		if strings.Contains(p.text, "?") {
			place = Query
		}
	}
	return placed
}

// AsJSON makes t a JSON string, or if it is one value, whatever that is.
func (t Template) AsJSON() Template {
	if len(t) == 1 && t[0].source != nil {
		value := t.In(JSON)
		value[0].whole = !value[0].raw
		return value
	}
	return Join(Literal(`"`), t.Wholly(JSON), Literal(`"`))
}

// Join puts templates end to end, and works out at once what never changes.
func Join(all ...Template) (joined Template) {
	if len(all) == 1 && len(all[0]) == 1 && all[0][0].source == nil && all[0][0].text != "" {
		return Literal(all[0][0].text) // it may be a large body, so it is not copied
	}
	var text []byte
	for _, t := range all {
		for _, p := range t {
			if p.source == nil || p.fixed {
				text, _ = Template{p}.Append(text, new(Scope))
				continue
			}
			if len(text) > 0 {
				joined = append(joined, segment{text: string(text)})
			}
			joined, text = append(joined, p), text[:0]
		}
	}
	if len(text) > 0 {
		joined = append(joined, segment{text: string(text)})
	}
	return joined
}

// Cut returns the text before t's first value that changes, and the rest of t.
func (t Template) Cut() (fixed string, rest Template) {
	t = Join(t)
	if len(t) == 0 || t[0].source != nil {
		return "", t
	}
	return t[0].text, t[1:]
}

// Text is all of a t that is one Literal, and empty for any other.
func (t Template) Text() string {
	if len(t) != 1 || t[0].source != nil {
		return ""
	}
	return t[0].text
}

// Outline is t's text, with an asterisk for each value that changes.
func (t Template) Outline() string {
	var text strings.Builder
	for _, p := range Join(t) {
		if p.source == nil {
			text.WriteString(p.text)
		} else {
			text.WriteByte('*')
		}
	}
	return text.String()
}

// Fixed reports whether t is always the same.
func (t Template) Fixed() bool {
	_, rest := t.Cut()
	return len(rest) == 0
}

// Append fills t in. It fails for a variable with no value.
func (t Template) Append(dst []byte, s *Scope) ([]byte, error) {
	for i := range t {
		p := &t[i]
		if p.source == nil {
			dst = append(dst, p.text...)
			continue
		}
		from := len(dst)
		filled, bare, err := p.source(dst, s)
		if err != nil {
			return dst, err
		}
		dst = filled
		if p.whole && bare || !p.whole && p.escape.leaves(dst[from:]) {
			continue
		}
		s.spare, dst = append(s.spare[:0], dst[from:]...), dst[:from]
		if p.whole {
			dst = append(JSON.append(append(dst, '"'), s.spare), '"')
		} else {
			dst = p.escape.append(dst, s.spare)
		}
	}
	return dst, nil
}

// Value fills t in, to be kept. One value alone stays as bare as it was.
func (t Template) Value(s *Scope) (Value, error) {
	if len(t) == 1 && t[0].source != nil {
		text, bare, err := t[0].source(nil, s)
		return Value{Text: string(text), Bare: bare, Set: true, Source: t.Source(s)}, err
	}
	text, err := t.Append(nil, s)
	return Value{Text: string(text), Set: true, Source: t.Source(s)}, err
}

// Source returns the source of the variable that t starts with, if t starts with a variable.
func (t Template) Source(s *Scope) string {
	if len(t) == 0 || t[0].slot == nil {
		return ""
	}
	return s.Vars[*t[0].slot].Source
}

// isDots is true of the path segments that would lead elsewhere.
func isDots(text []byte) bool {
	return len(text) <= 2 && len(text) > 0 && len(bytes.Trim(text, ".")) == 0
}

// Unwrap returns the cause.
func (e Error) Unwrap() error { return e.error }
