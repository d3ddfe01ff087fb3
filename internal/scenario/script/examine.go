package script

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/scenario/feed"
	"github.com/brunt-dev/brunt/internal/scenario/template"
	"github.com/brunt-dev/brunt/internal/wire/http1"
)

// finder takes a value from a reply: by one of a JSON path, a header's name or a
// pattern, or with none of them, the whole body.
type finder struct {
	path, header string
	pattern      *regexp.Regexp
	atRandom     bool // of an array's items, or of the pattern's matches
}

var arrayIndex = regexp.MustCompile(`\[(\d+|\*)\]`)

// jsonPath also takes the $.a[0].b that other tools do.
func jsonPath(path string) string {
	if rest, found := strings.CutPrefix(path, "$"); found && (rest == "" || rest[0] == '.' || rest[0] == '[') {
		path = rest
	}
	if path = strings.TrimPrefix(strings.ReplaceAll(arrayIndex.ReplaceAllString(path, ".$1"), ".*", ".#"), "."); path == "" {
		return "@this"
	}
	return path
}

func (f *finder) find(r *runner, head *http1.Capture, body []byte) template.Value {
	switch {
	case f.header != "":
		for value := range head.Values(f.header) {
			return template.Value{Text: string(value), Set: true}
		}
	case f.path != "":
		found := gjson.GetBytes(body, f.path)
		if f.atRandom && found.IsArray() {
			items := append(found.Array(), gjson.Result{})
			found = items[r.scope.Random.IntN(max(len(items)-1, 1))]
		}
		return feed.ValueOf(found)
	case f.pattern != nil:
		most := 1
		if f.atRandom {
			most = maxTurns
		}
		if all := f.pattern.FindAllSubmatch(body, most); all != nil {
			groups := all[r.scope.Random.IntN(len(all))]
			return template.Value{Text: string(groups[min(len(groups)-1, 1)]), Set: true}
		}
	}
	return template.Value{}
}

// explain adds to a problem that what was wanted may lie past the cut.
func (f *finder) explain(problem string, cut bool) string {
	if !cut || f.header != "" {
		return problem
	}
	return fmt.Sprintf("%s; only the body's first %d MiB were looked at", problem, http1.MaxCapture>>20)
}

// check is something that a reply must have.
type check struct {
	finder
	want    template.Template // nil for any value; with no finder, text in the body
	problem string
}

// save keeps a value from a reply in a variable.
type save struct {
	finder
	name      string
	slot      int
	isSecret  bool // by its name
	byDefault template.Value
	problem   string
}

// bodyOf is a reply's body as checks see it: unzipped, or a gRPC message's JSON.
func (q *request) bodyOf(reply *http1.Capture) (body []byte, ok bool) {
	var err error
	if body = reply.Body; q.rpc != nil {
		body, err = q.rpc.ReplyJSON(body)
	} else if bytes.HasPrefix(body, []byte{0x1f, 0x8b}) && strings.EqualFold(reply.Get("content-encoding"), "gzip") {
		var unzip *gzip.Reader
		if unzip, err = gzip.NewReader(bytes.NewReader(body)); err == nil {
			body, err = io.ReadAll(io.LimitReader(unzip, http1.MaxCapture))
		}
	}
	return body, err == nil
}

// examine runs q's checks and saves, and returns what was wrong, or "".
func (q *request) examine(r *runner, last *load.Completion) (problem string) {
	reply := last.Reply
	if reply == nil {
		reply = new(http1.Capture)
	}
	// Unless the step asked for the whole body, there is at most an excerpt, which can't be decoded.
	body, ok := q.bodyOf(reply)
	if !ok && q.traits.Capture == load.WholeReply {
		return q.name + ": the reply's body can't be decoded"
	}
	cut := len(body) == http1.MaxCapture && (last.BodyBytes > http1.MaxCapture || len(reply.Body) < len(body))
	for i := range q.checks {
		c := &q.checks[i]
		var err error
		if r.one, err = c.want.Append(r.one[:0], &r.scope); err != nil {
			return q.name + ": " + err.Error()
		}
		if c.finder == (finder{}) {
			ok = bytes.Contains(body, r.one)
		} else {
			found := c.find(r, reply, body)
			ok = found.Set && (c.want == nil || found.Text == string(r.one) || found.Bare && holds(found.Text, "==", string(r.one)))
		}
		if !ok {
			return c.explain(c.problem, cut)
		}
	}
	for i := range q.saves {
		s := &q.saves[i]
		value := s.find(r, reply, body)
		if !value.Set || value.Bare && value.Text == "null" {
			value = s.byDefault
		}
		r.scope.Vars[s.slot] = value
		if !value.Set {
			return s.explain(s.problem, cut)
		}
		if s.isSecret {
			r.noteSecret(value.Text, r.back.code != nil)
		}
	}
	return ""
}
