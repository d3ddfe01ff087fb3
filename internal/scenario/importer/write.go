package importer

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/brunt-dev/brunt/internal/scenario/script"
	"github.com/brunt-dev/brunt/internal/scenario/template"
	"github.com/brunt-dev/brunt/internal/wire/http1"
)

// writer makes the YAML of a draft.
type writer struct {
	secretVariables
	base string
	// These are for every step.
	headers       []pair
	follow, http2 bool
}

func text(value string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value}
	// Without quotes, this would merge another mapping in.
	if value == "<<" {
		n.Style = yaml.DoubleQuotedStyle
	}
	return n
}

func bare(value string) *yaml.Node        { return &yaml.Node{Kind: yaml.ScalarNode, Value: value} }
func list(items ...*yaml.Node) *yaml.Node { return &yaml.Node{Kind: yaml.SequenceNode, Content: items} }
func mapping() *yaml.Node                 { return &yaml.Node{Kind: yaml.MappingNode} }

func oneLine(n *yaml.Node) *yaml.Node {
	n.Style = yaml.FlowStyle
	return n
}

// put leaves an empty mapping or list out.
func put(m *yaml.Node, key string, value *yaml.Node) *yaml.Node {
	if value.Kind == yaml.ScalarNode || len(value.Content) > 0 {
		m.Content = append(m.Content, text(key), value)
	}
	return m
}

// source is the template that stands for plain text with marks.
func (w *writer) source(plain string) *yaml.Node {
	var whole strings.Builder
	for plain != "" {
		before, rest, _ := strings.Cut(plain, markOpen)
		value, after, isValue := strings.Cut(rest, markClose)
		whole.WriteString(template.Quote(before))
		if isValue {
			whole.WriteString("{{" + value + "}}")
			w.note(value)
		}
		plain = after
	}
	return text(whole.String())
}

func (w *writer) sources(all []string) *yaml.Node {
	items := list()
	for _, plain := range all {
		items.Content = append(items.Content, w.source(plain))
	}
	return items
}

// notSent are the headers that belong to one connection or one moment.
var notSent = strings.Fields(`content-length connection keep-alive proxy-connection transfer-encoding te upgrade expect
	priority if-none-match if-modified-since postman-token`)

// dropUnsentHeaders also drops a browser's hints about itself, but for the one that servers use to refuse forgeries.
func (d *draft) dropUnsentHeaders() {
	dropped := map[string]bool{}
	for _, c := range d.allCalls() {
		c.headers = slices.DeleteFunc(c.headers, func(h pair) bool {
			name := strings.ToLower(h.name)
			isHint := strings.HasPrefix(name, "sec-") && name != "sec-fetch-site"
			isUnsent := !http1.IsToken(name) || slices.Contains(notSent, name) || isHint
			if isUnsent && name != "content-length" {
				dropped[withoutMarks(name)] = true
			}
			return isUnsent
		})
	}
	if len(dropped) > 0 && !d.recorded {
		names := strings.Join(slices.Sorted(maps.Keys(dropped)), ", ")
		d.note("Left out, as headers of one browser, one connection or one moment: " + names + ".")
	}
}

func (d *draft) write(base string) (*Result, error) {
	w := &writer{secretVariables: secretVariables{oneVisitor: d.recorded}, base: base}
	// The names that the source has are taken, before any is chosen for a credential.
	for _, c := range d.allCalls() {
		w.noteMarks(fmt.Sprint(c.url, c.headers, c.user, c.form, c.parts, *cmp.Or(c.body, new(string))))
	}
	root := put(mapping(), "format", bare(strconv.Itoa(script.Format)))
	if base != "" {
		put(root, "base", w.source(base))
	}
	put(root, "hosts", w.sources(d.hosts))
	put(root, "resolve", w.sources(d.resolved))
	if d.proxy != "" {
		put(root, "http_proxy", w.source(w.proxy(d.proxy)))
	}
	if d.user != nil {
		row := oneLine(w.pairs(w.hidden(d.user)))
		put(root, "feeds", put(mapping(), usersFeed, oneLine(put(mapping(), "row", row))))
	}

	calls := d.allCalls()
	for _, c := range calls {
		w.hideCredentials(c)
	}
	w.findCommon(calls)
	if w.http2 {
		put(root, "http2", bare("true"))
	}
	if w.follow {
		put(root, "follow", bare("true"))
	}
	put(root, "headers", w.pairs(w.headers))
	put(root, "setup", w.journey(d.setup, false))
	if d.journey || len(d.calls) == 1 && d.calls[0].weight > 0 {
		put(root, "steps", w.journey(d.calls, true))
	} else {
		put(root, "flows", w.mix(d.calls))
	}
	if len(w.variables) > 0 {
		d.remarks = append(d.remarks, "Set these in the environment: "+strings.Join(w.variables, ", ")+".")
	}
	root.HeadComment = strings.Join(d.remarks, "\n")

	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err := cmp.Or(encoder.Encode(root), encoder.Close())
	if out.Len() > script.MaxFile {
		d.note(fmt.Sprintf("The scenario is over the limit of %d MiB: take some requests out before you run it.",
			script.MaxFile>>20))
	}
	return &Result{out.Bytes(), w.variables, d.notes}, err
}

func (w *writer) noteMarks(plain string) {
	for _, piece := range markOrText.FindAllString(plain, -1) {
		if hasMark(piece) {
			w.note(piece)
		}
	}
}

// proxy hides a proxy's user and password.
func (w *writer) proxy(address string) string {
	m := site.FindStringSubmatch(address)
	if m == nil || m[2] == "" {
		return address
	}
	return m[1] + w.hide("PROXY_USER_AND_PASSWORD", m[2]) + "@" + m[3]
}

func (w *writer) hideCredentials(c *call) {
	origin := originOf(c.url)
	c.url = origin + w.target(c.url[len(origin):])
	if c.user != "" {
		c.byDefault("Authorization", w.basic(c.user))
	}
	for i, h := range c.headers {
		c.headers[i].value = w.header(h)
	}
}

// findCommon finds what can be said once for every step.
func (w *writer) findCommon(calls []*call) {
	w.follow = !slices.ContainsFunc(calls, func(c *call) bool { return !c.follow })
	w.http2 = !slices.ContainsFunc(calls, func(c *call) bool { return !c.http2 })
	if len(calls) == 1 {
		return
	}
	for _, h := range calls[len(calls)-1].headers {
		// A scenario leaves a header out until its variable has been saved.
		savesIt := func(s save) bool { return strings.Contains(h.value, marked(s.name)) }
		first := 1 + slices.IndexFunc(calls, func(c *call) bool { return slices.ContainsFunc(c.saves, savesIt) })
		lacksIt := func(c *call) bool { return !slices.ContainsFunc(c.headers, named(h.name)) }
		if slices.ContainsFunc(calls[first:], lacksIt) || named("Content-Type")(h) {
			continue
		}
		if first == 0 {
			h = commonestValue(calls, h)
		}
		hasIt := func(c *call) bool { return slices.Contains(c.headers, h) }
		if slices.IndexFunc(calls, hasIt) < len(calls)-1 || first > 0 {
			w.headers = append(w.headers, h)
		}
	}
}

// commonestValue returns the header of h's name that most calls have, of those with no variable. Others override it.
func commonestValue(calls []*call, h pair) pair {
	uses := map[string]int{}
	for _, c := range calls {
		value := c.header(h.name)
		uses[value]++
		if uses[value] > uses[h.value] && !hasMark(value) {
			h.value = value
		}
	}
	return h
}

// mix makes a flow of each different call.
func (w *writer) mix(calls []*call) *yaml.Node {
	flows := list()
	weights, uses := map[string]*yaml.Node{}, map[string]int{}
	for _, c := range calls {
		step := w.step(c)
		same, _ := yaml.Marshal(step)
		if weight := weights[string(same)]; weight != nil {
			before, _ := strconv.ParseFloat(weight.Value, 64)
			weight.Value = strconv.FormatFloat(before+c.weight, 'f', -1, 64)
			continue
		}
		path, _, _ := strings.Cut(w.address(c), "?")
		name := cmp.Or(c.name, c.method+" "+strings.NewReplacer(markOpen, "{", markClose, "}").Replace(path))
		uses[name]++
		if uses[name] > 1 {
			name += fmt.Sprintf(" (%d)", uses[name])
		}
		weight := bare(strconv.FormatFloat(c.weight, 'f', -1, 64))
		weight.LineComment = c.remark
		weights[string(same)] = weight
		flow := put(mapping(), "name", text(name))
		put(flow, "weight", weight)
		put(flow, "steps", list(step))
		flows.Content = append(flows.Content, flow)
	}
	return flows
}

// journey sends at once what overlapped in a recording, and may keep its pauses.
func (w *writer) journey(calls []*call, pauses bool) *yaml.Node {
	const shortest, longest = 100 * time.Millisecond, time.Minute
	steps := list()
	for len(calls) > 0 {
		group := list()
		soonest, latest := calls[0].ended, calls[0].ended
		for len(calls) > 0 && (len(group.Content) == 0 || calls[0].began < soonest) {
			step := w.step(calls[0])
			if calls[0].name != "" {
				put(step, "name", text(calls[0].name))
			}
			group.Content = append(group.Content, step)
			soonest, latest = min(soonest, calls[0].ended), max(latest, calls[0].ended)
			calls = calls[1:]
		}
		if len(group.Content) > 1 {
			group = list(put(mapping(), "parallel", group))
		}
		steps.Content = append(steps.Content, group.Content...)
		if pauses && len(calls) > 0 && calls[0].began-latest >= shortest {
			pause := min(calls[0].began-latest, longest).Round(shortest)
			steps.Content = append(steps.Content, put(mapping(), "think", text(pause.String())))
		}
	}
	return steps
}

// address is a path if the call is beneath the base.
func (w *writer) address(c *call) string {
	rest, isBeneath := strings.CutPrefix(c.url, w.base)
	switch {
	case w.base == "" || !isBeneath || originOf(c.url) != originOf(w.base+"/"):
		return c.url
	case strings.HasPrefix(rest, "/"):
		return rest
	}
	return "/" + rest
}

var methodKeys = strings.Fields("get post put patch delete head options")

func (w *writer) step(c *call) *yaml.Node {
	step := mapping()
	if key := strings.ToLower(c.method); slices.Contains(methodKeys, key) {
		put(step, key, w.source(w.address(c)))
	} else {
		put(step, "url", w.source(w.address(c)))
		put(step, "method", text(c.method))
	}
	key, body, impliedType := w.body(c)
	headers := slices.DeleteFunc(slices.Clone(c.headers), func(h pair) bool {
		isImplied := h.value == impliedType || key == "multipart" && strings.HasPrefix(h.value, "multipart/form-data")
		return slices.Contains(w.headers, h) || named("Content-Type")(h) && isImplied
	})
	put(step, "headers", w.pairs(headers))
	if body != nil {
		step.Content = append(step.Content, text(key), body)
	}
	if c.follow && !w.follow {
		put(step, "follow", bare("true"))
	}
	if c.http2 && !w.http2 {
		put(step, "http2", bare("true"))
	}
	if c.status >= 400 && c.status < 500 {
		put(step, "expect", bare(strconv.Itoa(c.status)))
	}
	saves := mapping()
	for _, s := range c.saves {
		put(saves, s.name, saveNode(s))
	}
	return put(step, "save", saves)
}

func saveNode(s save) *yaml.Node {
	if len(s.from) == 1 && s.from[0].name == "json" {
		return text(s.from[0].value)
	}
	n := oneLine(mapping())
	for _, key := range s.from {
		if key.name == "url" {
			put(n, key.name, bare(key.value))
		} else {
			put(n, key.name, text(key.value))
		}
	}
	return n
}
