package script

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/brunt-dev/brunt/internal/input/yamlfile"
	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/scenario/template"
	"github.com/brunt-dev/brunt/internal/units"
)

// maxTurns bounds a loop.
const maxTurns = 1_000_000

// steps also returns about the longest that they pause in all.
func (c *compiler) steps(n *yaml.Node) (code []op, span time.Duration) {
	defer c.Leave()
	if !c.Enter(n) {
		return nil, 0
	}
	for _, item := range c.List(n) {
		more, pauses := c.step(item)
		code, span = append(code, more...), min(span+pauses, load.MaxDuration)
	}
	return code, span
}

func (c *compiler) step(n *yaml.Node) (code []op, span time.Duration) {
	if n.Kind == yaml.ScalarNode {
		c.Fail(n, "a step has a key, as in - get: /path")
	}
	m := c.mapping(n, stepKeys)
	action := c.oneOf(m, namesOf(actionKeys)...)
	if c.Err != nil {
		return nil, 0
	}
	switch value := m.Values[action]; action {
	case "":
		if m.Values["steps"] == nil {
			c.Fail(n, "a step needs one of %s", strings.Join(namesOf(actionKeys), ", "))
		}
		c.only(m, "steps", "name")
		return c.steps(m.Values["steps"])
	case "think", "hold":
		c.only(m, action)
		p := pause{minTime: load.Forever, maxTime: load.Forever, hold: action == "hold", polls: c.whiles > 0}
		if !p.hold || c.Text(value) != "end" {
			p.minTime, p.maxTime = between(&c.reader, value, parseTime)
		}
		if p.maxTime == load.Forever { // no warm-up could outlast it
			return []op{p}, time.Millisecond
		}
		return []op{p}, p.maxTime
	case "parallel":
		c.only(m, action, "name")
		return c.parallel(value)
	case "chance", "if":
		c.only(m, action, "steps", "else")
		return c.branch(m, action)
	case "repeat", "while", "each":
		c.only(m, action, "steps", "as")
		return c.loop(m, action)
	case "set":
		c.only(m, action)
		return c.set(value), 0
	case "next":
		c.only(m, action)
		f := yamlfile.Parsed(&c.Reader, value, c.feedNamed)
		return []op{effect(func(r *runner) error {
			if len(f.columns) > 0 && !f.bind(r) {
				return errors.New("the feed " + f.name + " ran out in the middle of a flow")
			}
			return nil
		})}, 0
	case "send", "binary", "receive":
		return c.exchange(m, action), 0
	}
	return c.call(m, action)
}

func (c *compiler) parallel(n *yaml.Node) (_ []op, span time.Duration) {
	defer func(opener *request) { c.opener = opener }(c.opener)
	defer c.Leave()
	f := new(fork)
	c.opener = nil
	if c.Enter(n) { // one request at a time may wait on a stream
		for _, item := range c.List(n) {
			code, pauses := c.step(item)
			f.branches, span = append(f.branches, code), max(span, pauses)
		}
	}
	if len(f.branches) == 0 {
		c.Fail(n, "parallel needs a list of steps")
	}
	return []op{f}, span
}

func (c *compiler) inner(m yamlfile.Mapping, action string) ([]op, time.Duration) {
	if m.Values["steps"] == nil {
		c.Fail(m.Keys[action], "%s needs steps beside it", action)
	}
	return c.steps(m.Values["steps"])
}

func (c *compiler) condition(n *yaml.Node) func(*runner) (bool, error) {
	if !strings.Contains(c.Text(n), "{{") {
		c.Fail(n, "a condition has a value in it, as in \"{{status}} == 404\"")
	}
	left, operator, right := splitCondition(c.Text(n))
	if operator == "" && strings.Contains(left, "}} ") {
		c.Fail(n, "a condition has one of ==, !=, <, <=, >, >= and contains")
	}
	operand := func(text string) template.Template {
		text = strings.TrimSpace(text)
		if len(text) > 1 && strings.Contains(`"'`, text[:1]) && text[0] == text[len(text)-1] {
			text = text[1 : len(text)-1]
		}
		return c.templateOf(n, text)
	}
	a, b := operand(left), operand(right)
	return func(r *runner) (bool, error) {
		left, leftErr := a.Value(&r.scope)
		right, rightErr := b.Value(&r.scope)
		return holds(left.Text, operator, right.Text), cmp.Or(leftErr, rightErr)
	}
}

func (c *compiler) branch(m yamlfile.Mapping, action string) ([]op, time.Duration) {
	var test func(*runner) (bool, error)
	var yesSide, noSide *branchSide
	if n := m.Values[action]; action == "if" {
		test = c.condition(n)
		yesSide = c.newSide(n, "the steps of the if", true, true)
		noSide = c.newSide(n, "the else of the if", true, m.Values["else"] != nil)
	} else {
		chance := yamlfile.Parsed(&c.Reader, n, units.ParseShare)
		test = func(r *runner) (bool, error) { return r.scope.Random.Float64() < chance, nil }
		yesSide = c.newSide(n, "the steps of the chance", false, chance > 0)
		noSide = c.newSide(n, "the other side of the chance", false, chance < 1)
	}
	leave := c.enterSide(yesSide)
	yes, span := c.inner(m, action)
	leave()
	leave = c.enterSide(noSide)
	no, otherSpan := c.steps(m.Values["else"])
	leave()
	choose := jump{by: len(yes) + 1, test: forceable(test, yesSide, noSide)}
	return slices.Concat([]op{choose}, yes, []op{jump{by: len(no)}}, no), max(span, otherSpan)
}

func (c *compiler) loop(m yamlfile.Mapping, action string) ([]op, time.Duration) {
	const usualTurns = 3 // where only a response can tell
	var start func(*runner, *loop) error
	var goOn func(*runner, *loop) (bool, error)
	n, turns, slot := m.Values[action], usualTurns, c.slots.loops
	c.slots.loops++
	switch action {
	case "repeat":
		minRepeats, maxRepeats := between(&c.reader, n, countUpTo(maxTurns))
		turns = maxRepeats
		start = func(r *runner, l *loop) error {
			l.left = minRepeats + r.scope.Random.IntN(maxRepeats-minRepeats+1)
			return nil
		}
	case "while":
		c.whiles++
		defer func() { c.whiles-- }()
		turn := c.newSide(n, "the steps of the while", true, true)
		test := forceable(c.condition(n), turn, new(branchSide))
		defer c.enterSide(turn)()
		start = func(_ *runner, l *loop) error {
			l.left = maxTurns
			return nil
		}
		goOn = func(r *runner, _ *loop) (bool, error) { return test(r) }
	default:
		list, name := c.template(n), "item"
		if m.Values["as"] != nil {
			name = c.name(m.Values["as"])
		}
		start, goOn = eachOf(list, c.define(name))
	}
	before := len(c.requests)
	body, span := c.inner(m, action)
	if len(c.requests) == before {
		c.Fail(m.Keys[action], "a loop must send or receive something")
	}
	return looping(slot, start, goOn, body), time.Duration(min(float64(span)*float64(turns), float64(load.MaxDuration)))
}

func (c *compiler) set(n *yaml.Node) (code []op) {
	for _, e := range c.Entries(n) {
		value := c.template(e.Value)
		slot := c.define(c.name(e.Key))
		isNumberOrBool := slices.Contains([]string{"!!int", "!!float", "!!bool"}, e.Value.ShortTag())
		bare := isNumberOrBool && isJSON(e.Value.Value)
		code = append(code, effect(func(r *runner) (err error) {
			r.scope.Vars[slot], err = value.Value(&r.scope)
			r.scope.Vars[slot].Bare = r.scope.Vars[slot].Bare || bare
			return err
		}))
	}
	return code
}

// exchange is a step on the open stream.
func (c *compiler) exchange(m yamlfile.Mapping, action string) []op {
	opener, value := c.opener, m.Values[action]
	switch {
	case opener == nil:
		c.Fail(m.Keys[action],
			"%s goes in the steps of a websocket, events or grpc step, and not in a parallel within those", action)
		return nil
	case !slices.Contains(opener.protocol.spec().streamSteps, action):
		c.Fail(m.Keys[action], "this kind of stream has no %s", action)
	}
	r := &request{where: c.Where(m.Node), origin: opener.origin, streams: true, stream: opener.stream, rpc: opener.rpc}
	r.traits.LastMessage, r.traits.Binary = c.Flag(m.Values["last"], false), action == "binary"
	awaited := m.Values["reply"]
	switch action {
	case "receive":
		c.only(m, action, "name", "expect", "save", "optional", "slo")
		awaited, opener.keeps = value, true
	case "binary":
		r.bodies = []template.Template{c.base64(value)}
	default:
		r.bodies = []template.Template{c.message(value)}
	}
	c.only(m, action, "name", "reply", "last", "expect", "save", "optional", "slo")
	if text := c.Text(awaited); awaited != nil && text != "false" {
		r.traits.Await = true
		if text != "true" && text != "" {
			r.match = c.template(awaited)
		}
	} else if m.Values["expect"] != nil || m.Values["save"] != nil {
		c.Fail(m.Node, "expect and save need a reply; add reply: true")
	}
	c.requests = append(c.requests, r)
	c.finish(r, m, fmt.Sprintf("%s on %s", action, strings.TrimPrefix(opener.name, "open ")))
	return []op{r}
}
