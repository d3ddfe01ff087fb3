package script

import (
	"bytes"
	"fmt"
	"html"
	"iter"
	"net/url"
	"regexp"
	"time"

	"github.com/tidwall/gjson"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/scenario/coding"
	"github.com/brunt-dev/brunt/internal/scenario/extract"
	"github.com/brunt-dev/brunt/internal/scenario/feed"
	"github.com/brunt-dev/brunt/internal/scenario/template"
	"github.com/brunt-dev/brunt/internal/wire/http1"
)

// finder takes a value from a response. It looks in one of a JSON path, a header, a cookie, some elements of a page and
// the request's URL, or with none of them, in the whole body. A pattern then takes a part of what is there.
type finder struct {
	path           *extract.JSONPath
	header, cookie string
	selector       *extract.Selector
	inURL          bool

	pattern  *regexp.Regexp
	atRandom bool // pick a random array item, element or pattern match
}

func (f *finder) needsBody() bool { return f.header == "" && f.cookie == "" && !f.inURL }

// find takes the response's head. Its body is the runner's.
func (f *finder) find(r *runner, head *http1.Capture) template.Value {
	if f.path != nil && f.pattern == nil {
		found := f.path.Find(&r.received)
		if f.atRandom && found.IsArray() {
			items := append(found.Array(), gjson.Result{})
			found = items[r.scope.Random.IntN(max(len(items)-1, 1))]
		}
		return feed.ValueOf(found)
	}
	var found template.Value
	seen := 0
	for text := range f.matches(r, head) {
		seen++
		if !f.atRandom {
			return template.Value{Text: string(text), Set: true}
		}
		// Each match so far is the chosen one with the same chance.
		if r.scope.Random.IntN(seen) == 0 {
			found = template.Value{Text: string(text), Set: true}
		}
	}
	return found
}

// matches yields the parts that the pattern takes of each place, or with no pattern, all of it.
func (f *finder) matches(r *runner, head *http1.Capture) iter.Seq[[]byte] {
	maxMatches := 1
	if f.atRandom {
		maxMatches = maxTurns
	}
	return func(yield func([]byte) bool) {
		f.eachPlace(r, head, func(text []byte) bool {
			if f.pattern == nil {
				return yield(text)
			}
			for _, groups := range f.pattern.FindAllSubmatch(text, maxMatches) {
				if !yield(groups[min(len(groups)-1, 1)]) {
					return false
				}
			}
			return true
		})
	}
}

// eachPlace calls visit with each text that the finder looks in, until that returns false.
func (f *finder) eachPlace(r *runner, head *http1.Capture, visit func([]byte) bool) {
	switch {
	case f.header != "":
		head.Values(f.header)(visit)
	case f.cookie != "":
		if value, found := r.user.jar.Get(f.cookie, r.site.hostname, time.Now()); found {
			visit([]byte(value))
		}
	case f.inURL:
		visit([]byte(r.url()))
	case f.selector != nil:
		f.selector.Values(&r.received)(func(value string) bool { return visit([]byte(value)) })
	case f.path != nil:
		if found := f.path.Find(&r.received); found.Exists() {
			visit([]byte(found.String()))
		}
	default:
		visit(r.received.Bytes)
	}
}

// explain adds to a problem that what was wanted may lie past the cut.
func (f *finder) explain(problem string, cut bool) string {
	if !cut || !f.needsBody() {
		return problem
	}
	return fmt.Sprintf("%s; only the body's first %d MiB were looked at", problem, http1.MaxCapture>>20)
}

// check is something that a response must have, or must lack.
type check struct {
	finder
	want    template.Template // nil for any value; with no finder, text in the body
	absent  absence
	problem string
}

// absence is what a check takes for a value that is not there.
type absence uint8

const (
	mustBePresent absence = iota
	missingOrNull
	// missingOrEmpty allows an empty list too, as some GraphQL servers send for no errors.
	missingOrEmpty
)

// passes takes the wanted value as it is for this request.
func (c *check) passes(r *runner, head *http1.Capture, want []byte) bool {
	if c.finder == (finder{}) {
		return bytes.Contains(r.received.Bytes, want)
	}
	found := c.find(r, head)
	if c.absent != mustBePresent {
		isEmpty := c.absent == missingOrEmpty && found.Bare && len(gjson.Parse(found.Text).Array()) == 0
		lacksValue := !found.Set || isNull(found) || isEmpty
		// An error page has no such key either.
		return lacksValue && (c.header != "" || r.isCut || gjson.ValidBytes(r.received.Bytes))
	}
	isEqual := found.Text == string(want) || found.Bare && holds(found.Text, "==", string(want))
	return found.Set && (c.want == nil || isEqual)
}

func isNull(value template.Value) bool { return value.Bare && value.Text == "null" }

// save keeps a value from a response in a variable.
type save struct {
	finder
	decode    func(string) string // or nil
	name      string
	slot      int
	isSecret  bool // by its name
	byDefault template.Value
	problem   string
}

// decoders are the values of a save's decode key.
var decoders = map[string]func(string) string{"html": html.UnescapeString, "url": decodePercents}

// decodePercents leaves text that is not validly encoded as it is.
func decodePercents(text string) string {
	decoded, err := url.PathUnescape(text)
	if err != nil {
		return text
	}
	return decoded
}

// bodyOf is a response's body as checks see it: without its Content-Encoding, or as a gRPC message's JSON.
func (q *request) bodyOf(last *load.Completion) ([]byte, error) {
	response := last.Response
	switch {
	case response == nil:
		return nil, nil
	case q.rpc != nil:
		return q.rpc.ResponseJSON(response.Body)
	}
	isCut := int64(len(response.Body)) < last.BodyBytes
	return coding.Decode(response.Body, response.Get("content-encoding"), http1.MaxCapture, isCut)
}

// examine runs q's checks and saves, and returns what was wrong, or "".
func (q *request) examine(r *runner, last *load.Completion) (problem string) {
	head := last.Response
	if head == nil {
		head = new(http1.Capture)
	}
	// Unless the step asked for the whole body, there is at most an excerpt.
	var body []byte
	if q.traits.Capture == load.WholeResponse {
		var err error
		body, err = q.bodyOf(last)
		if err != nil && q.rpc != nil {
			return q.name + ": the response's body can't be decoded"
		}
		if err != nil {
			return q.name + ": the response's body can't be decoded: " + err.Error()
		}
	}
	r.received = extract.Body{Bytes: body}
	isDecodedInPart := len(body) == http1.MaxCapture && last.BodyBytes < http1.MaxCapture
	r.isCut = isDecodedInPart || last.BodyBytes > http1.MaxCapture
	defer func() { r.received = extract.Body{} }()

	for i := range q.checks {
		c := &q.checks[i]
		var err error
		r.one, err = c.want.Append(r.one[:0], &r.scope)
		if err != nil {
			return q.name + ": " + err.Error()
		}
		if !c.passes(r, head, r.one) {
			return c.explain(c.problem, r.isCut)
		}
	}
	for i := range q.saves {
		if s := &q.saves[i]; !s.run(r, head) {
			return s.explain(s.problem, r.isCut)
		}
	}
	if q.keepsPage {
		r.keepPage(head)
	}
	return ""
}

// run reports whether there was a value to save.
func (s *save) run(r *runner, head *http1.Capture) bool {
	value := s.find(r, head)
	switch {
	case !value.Set || isNull(value):
		value = s.byDefault
	case s.decode != nil:
		value.Text = s.decode(value.Text)
	}
	if r.script.hasLinks && r.site != nil {
		value.Source = r.url()
	}
	r.scope.Vars[s.slot] = value
	if s.isSecret {
		r.noteSecret(value.Text, r.back.code != nil)
	}
	return value.Set
}
