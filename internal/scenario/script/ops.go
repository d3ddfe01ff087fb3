package script

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/scenario/feed"
	"github.com/brunt-dev/brunt/internal/scenario/template"
)

// op is one instruction of a flow. It yields if the engine is to take its step.
type op interface {
	run(*runner) (step load.Step, yields bool)
}

// refuse fails the flow with a request that is never sent, so that it counts as an error.
func (r *runner) refuse(err error) (load.Step, bool) {
	r.inFlight, r.request = new(request), load.Request{Invalid: err.Error()}
	return load.Step{Request: &r.request}, true
}

type pause struct {
	minTime, maxTime time.Duration
	hold             bool
	polls            bool // it is within a while
}

func (p pause) run(r *runner) (load.Step, bool) {
	d := p.minTime + time.Duration(r.scope.Random.Int64N(int64(p.maxTime-p.minTime)+1))
	// A dry run waits only where it would otherwise repeat a request at once.
	if r.dryRun != nil && p.polls {
		d = min(d, 500*time.Millisecond)
	} else if r.dryRun != nil {
		d = 0
	}
	if d > 0 {
		r.since = r.now
	}
	return load.Step{Pause: d, Hold: p.hold}, d > 0
}

// jump goes on from so many instructions further, unless its test passes. With no test, it always does.
type jump struct {
	by   int
	test func(*runner) (bool, error)
}

func (j jump) run(r *runner) (load.Step, bool) {
	if j.test != nil {
		if passes, err := j.test(r); err != nil {
			return r.refuse(err)
		} else if passes {
			return load.Step{}, false
		}
	}
	r.next += j.by
	return load.Step{}, false
}

// effect is an instruction that changes only the runner.
type effect func(*runner) error

func (e effect) run(r *runner) (load.Step, bool) {
	if err := e(r); err != nil {
		return r.refuse(err)
	}
	return load.Step{}, false
}

// loop is the state of one.
type loop struct {
	left   int
	items  []gjson.Result
	source string // the source of the items, as in template.Value
}

// looping runs body while there are turns left, of those that start gives, and goOn agrees.
func looping(slot int, start func(*runner, *loop) error, goOn func(*runner, *loop) (bool, error), body []op) []op {
	begin := effect(func(r *runner) error {
		const maxDryRunTurns = 20
		l := &r.loops[slot]
		err := start(r, l)
		if r.dryRun != nil {
			l.left = min(l.left, maxDryRunTurns)
		}
		return err
	})
	test := jump{by: len(body) + 1, test: func(r *runner) (bool, error) {
		l := &r.loops[slot]
		l.left--
		if l.left < 0 || goOn == nil {
			return l.left >= 0, nil
		}
		return goOn(r, l)
	}}
	return slices.Concat([]op{begin, test}, body, []op{jump{by: -len(body) - 2}})
}

// eachOf is the two halves of a loop over a JSON array.
func eachOf(
	list template.Template, slot int,
) (start func(*runner, *loop) error, goOn func(*runner, *loop) (bool, error)) {
	return func(r *runner, l *loop) error {
			value, err := list.Value(&r.scope)
			l.items = gjson.Parse(value.Text).Array()
			if !value.Bare && value.Text != "" {
				l.items = []gjson.Result{{Type: gjson.String, Str: value.Text}}
			}
			l.left, l.source = min(len(l.items), maxTurns), value.Source
			return err
		}, func(r *runner, l *loop) (bool, error) {
			r.scope.Vars[slot], l.items = feed.ValueOf(l.items[0]), l.items[1:]
			r.scope.Vars[slot].Source = l.source
			return true, nil
		}
}

// fork runs its branches side by side. They share the flow's variables.
type fork struct{ branches [][]op }

func (f *fork) run(r *runner) (load.Step, bool) {
	flows := r.branches[f]
	if flows == nil {
		for range f.branches {
			flows = append(flows, r.script.newRunner(r.loopIndex, r))
		}
		if r.branches == nil {
			r.branches = map[*fork][]load.Flow{}
		}
		r.branches[f] = flows
	}
	for i, flow := range flows {
		b := flow.(*runner)
		b.position, b.back = position{code: f.branches[i]}, position{}
		b.flow, b.user, b.dryRun = r.flow, r.user, r.dryRun
		b.now, b.failed = r.now, false
		b.scope.Vars, b.scope.User, b.renewed = r.scope.Vars, r.scope.User, r.back.code != nil
		b.chance.Seed(r.scope.Random.Uint64(), uint64(i))
	}
	return load.Step{Fork: flows}, true
}

// hangUp closes the stream that a request opened. If that broke, it is a failed request.
type hangUp struct{ opener *request }

func (h hangUp) run(r *runner) (load.Step, bool) {
	stream := &r.streams[h.opener.stream]
	if !stream.Dropped() {
		stream.Close()
		return load.Step{}, false
	}
	r.inFlight, r.request = &request{name: h.opener.name}, load.Request{Stream: stream, Group: h.opener.traits.Group}
	return load.Step{Request: &r.request}, true
}

var statusValues = func() (values [1000]template.Value) {
	for status := range values {
		values[status] = template.Value{Text: strconv.Itoa(status), Bare: true, Set: true}
	}
	return values
}()

func statusValue(status int) template.Value { return statusValues[status] }

// comparisons are the operators of a condition, each after any that it is the start of.
var comparisons = []string{"==", "!=", "<=", ">=", "<", ">", " contains "}

// splitCondition finds the operator that is outside all braces, or "".
func splitCondition(text string) (left, operator, right string) {
	for i := 0; i < len(text); i++ {
		if end := strings.Index(text[i:], "}}"); strings.HasPrefix(text[i:], "{{") && end > 0 {
			i += end + 1
			continue
		}
		for _, operator := range comparisons {
			if strings.HasPrefix(text[i:], operator) {
				return text[:i], operator, text[i+len(operator):]
			}
		}
	}
	return text, "", ""
}

// holds compares as numbers where both are.
func holds(left, operator, right string) bool {
	order := strings.Compare(left, right)
	a, errA := strconv.ParseFloat(left, 64)
	// Long ids that differ may round to one float, and then only their text tells them apart.
	if b, errB := strconv.ParseFloat(right, 64); errA == nil && errB == nil &&
		(a != b || max(len(left), len(right)) < 16) {
		order = cmp.Compare(a, b)
	}
	switch operator {
	case "":
		return !slices.Contains([]string{"", "0", "false", "null", "[]", "{}"}, left)
	case " contains ":
		return strings.Contains(left, right)
	case "!=":
		return order != 0
	}
	return order == 0 && strings.Contains(operator, "=") || order < 0 && operator[0] == '<' ||
		order > 0 && operator[0] == '>'
}
