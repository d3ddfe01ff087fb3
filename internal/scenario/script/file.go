package script

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/brunt-dev/brunt/internal/input/yamlfile"
	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/scenario"
	"github.com/brunt-dev/brunt/internal/scenario/feed"
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/units"
)

// MaxFile bounds a scenario file.
const MaxFile = 16 << 20

// SetupName is the name of the flow that a scenario's setup is counted as.
const SetupName = "setup"

// compiler turns a scenario file into a Script.
type compiler struct {
	reader
	*Script
	options Options

	base      *url.URL
	replaced  *url.URL // the file's own base, if --to stands in for it
	http2     bool
	follow    bool
	headers   []header
	typed     []field
	feedFiles map[*source]*yaml.Node
	variables map[string]int // every slot, by name

	// Of the flow that is being compiled.
	flow   *flow
	known  []string    // variables that some earlier step sets
	whiles int         // how many while loops enclose the current step
	opener *request    // the request that opened the enclosing stream, or nil
	side   *branchSide // the enclosing branch side, or nil
}

// FromFile reads a scenario. Its errors name the file, line and column.
func FromFile(ctx context.Context, path string, options Options) (*Script, error) {
	s := newScript(path, Flows, options)
	text, err := s.inputs.readText(path, MaxFile)
	if err != nil {
		return nil, err
	}
	return s.compile(ctx, text)
}

func (s *Script) compile(ctx context.Context, text []byte) (*Script, error) {
	path, options := s.target, s.madeWith
	root, err := yamlfile.Parse(path, text)
	if err != nil {
		return nil, err
	}
	if root == nil || root.Kind != yaml.MappingNode {
		return nil, fmt.Errorf("%s:1:1: a scenario has keys such as base and steps; for other kinds of file, see `brunt import`", path)
	}
	s.File, s.Digest, s.Seed = filepath.Base(path), fmt.Sprintf("%.6x", sha256.Sum256(text)), options.Seed
	c := &compiler{
		reader:    reader{yamlfile.Reader{Path: path}},
		Script:    s,
		options:   options,
		variables: map[string]int{},
		feedFiles: map[*source]*yaml.Node{},
	}
	c.scenario(ctx, root)
	if c.Err != nil {
		return nil, c.Err
	}
	return s, s.fix()
}

func (c *compiler) scenario(ctx context.Context, root *yaml.Node) {
	// The format goes first, since a later one may have keys that we don't know.
	for _, e := range c.Entries(root) {
		if e.Key.Value == "log" || e.Key.Value == "openapi" {
			c.Fail(e.Key, "this is no scenario; `brunt import` makes one of it")
		} else if e.Key.Value == "format" && c.Text(e.Value) != fmt.Sprint(Format) {
			c.Fail(e.Value, "this brunt reads scenarios of format %d", Format)
		}
	}
	m := c.mapping(root, scenarioKeys)
	v := m.Values
	c.base = c.options.To
	if c.base != nil {
		t, _ := c.parse(c.Text(v["base"])) // its variable need not be set now
		text, _ := t.Cut()
		c.replaced, _ = scenario.ParseURL(text)
	} else if v["base"] != nil {
		c.base = yamlfile.Parsed(&c.Reader, v["base"], func(string) (*url.URL, error) {
			text, rest := c.template(v["base"]).Cut()
			if len(rest) > 0 || !strings.Contains(text, "://") {
				return nil, errors.New("the base is a URL such as http://127.0.0.1:8080, which may come from the environment")
			}
			return scenario.ParseURL(text)
		})
	}
	c.http2, c.cookies = c.Flag(v["http2"], false) || c.options.Request.HTTP2, c.Flag(v["cookies"], true)
	c.follow = c.Flag(v["follow"], false)
	c.readDialing(m)
	c.readUsers(m)
	c.SLO, c.Poisson = yamlfile.Parsed(&c.Reader, v["slo"], stats.ParseSLO), c.Word(v["arrivals"], "even", "poisson") == "poisson"
	c.readStages(v["stages"])
	c.readFeeds(v["feeds"])
	c.readChaos(m)
	protos := slices.Concat(c.files(v["protos"]), c.options.Protos)
	roots := slices.Concat(c.files(v["proto_paths"]), c.options.ProtoRoots)
	if c.Err == nil {
		c.Check(cmp.Or(v["protos"], root), c.compileProtos(ctx, protos, roots))
	}
	var err error
	c.typed, err = c.typedHeaders(c.options)
	c.Check(root, err)
	for _, e := range c.Entries(v["headers"]) {
		c.headers = append(c.headers, header{Entry: e})
	}
	c.readSetup(m)
	c.readFlows(m)
	for _, h := range c.headers {
		if h.value == nil && c.Err == nil {
			c.template(h.Value) // for its error
		}
	}
	for _, f := range c.feeds {
		if len(f.columns) > 0 && c.Err == nil {
			c.readRows(f)
		}
	}
	if len(c.requests) == 0 {
		c.Fail(root, "the scenario sends nothing; give it steps, such as - get: /")
	}
	if c.Err != nil {
		return
	}
	c.Check(root, c.addSites(c.hosts(v["hosts"])))
	c.addLoginChecks()
	// The origin of the first request stands for all, unless another is the base's.
	first := c.requests[max(slices.IndexFunc(c.requests, func(r *request) bool {
		return c.base != nil && r.method != "" && r.origin.URL.Host == c.base.Host
	}), 0)].origin
	c.Request.URL = first.Origin()
	c.Request.HTTP2 = first.HTTP2
	c.Request.Method = "OPTIONS"
	c.Request.Body = nil
	c.Request.Headers, c.Shown = slices.Concat(c.Request.Headers, first.Headers), c.Request.ShownURL(c.Request.URL)
}

// file is the path of one that the scenario names.
func (c *compiler) file(n *yaml.Node) string {
	name, rest := c.template(n).Cut()
	if name == "" || len(rest) > 0 {
		c.Fail(n, "a file's name is needed here")
	}
	name = filepath.FromSlash(strings.ReplaceAll(name, `\`, "/"))
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(filepath.Dir(c.Path), name)
}

func (c *compiler) files(n *yaml.Node) (paths []string) {
	for _, item := range c.List(n) {
		paths = append(paths, c.file(item))
	}
	return paths
}

func (c *compiler) readStages(n *yaml.Node) {
	var rate, highest float64
	var total time.Duration
	for _, item := range c.List(n) {
		m := c.mapping(item, stageKeys)
		shape := c.oneOf(m, "hold", "ramp", "spike")
		stage := load.Stage{Duration: yamlfile.Parsed(&c.Reader, m.Values[shape], parseTime), From: rate, To: rate}
		if m.Values["rate"] != nil && c.Text(m.Values["rate"]) != "0" {
			stage.To = yamlfile.Parsed(&c.Reader, m.Values["rate"], scenario.ParseRate)
		} else if m.Values["rate"] != nil {
			stage.To = 0
		}
		total += stage.Duration
		lacksRate := shape != "hold" && m.Values["rate"] == nil
		if stage.Duration == 0 || lacksRate || total > load.MaxDuration {
			c.Fail(item, "a stage is one of hold, ramp and spike with a time, and a rate, as {ramp: 30s, rate: 500}; all last at most 30 days")
		}
		if shape != "ramp" {
			stage.From = stage.To
		}
		c.Stages, highest = append(c.Stages, stage), max(highest, stage.To)
		if shape != "spike" {
			rate = stage.To
		}
	}
	if c.Stages != nil && highest == 0 {
		c.Fail(n, "no stage has a rate above zero")
	}
}

func (c *compiler) readFeeds(n *yaml.Node) {
	for _, e := range c.Entries(n) {
		f, file := &source{name: c.name(e.Key)}, e.Value
		if file.Kind == yaml.MappingNode && !yamlfile.Unquoted(file) {
			m := c.mapping(file, feedKeys)
			f.random, f.stops = c.Word(m.Values["order"], "sequence", "random") == "random", c.Word(m.Values["at_end"], "repeat", "stop") == "stop"
			file = m.Values[c.oneOf(m, "file", "row")]
			if file == nil || f.random && f.stops {
				c.Fail(e.Value, "a feed needs a file, and one in random order never runs out")
			}
			f.isInline = m.Values["row"] != nil
		}
		c.feeds, c.feedFiles[f] = append(c.feeds, f), file
	}
}

// readRows reads the columns of a feed that the steps use.
func (c *compiler) readRows(f *source) {
	n := c.feedFiles[f]
	if !f.isInline {
		path := c.file(n)
		if c.Err == nil {
			f.rows, c.Err = feed.Read(path, f.columns, c.inputs.readText)
		}
		return
	}
	// The row may have values from the environment, and no others.
	c.flow = nil
	row, rest := c.json(n).Cut()
	if len(rest) > 0 {
		c.Fail(n, "only {{env.NAME}} can be used here")
	}
	var err error
	f.rows, err = feed.FromJSON([]byte(row), f.columns)
	c.Check(n, err)
}

// fixedText is a value that may come from the environment.
func (c *compiler) fixedText(n *yaml.Node) string {
	text, rest := c.template(n).Cut()
	if len(rest) > 0 {
		c.Fail(n, "only {{env.NAME}} can be used here")
	}
	return text
}

// hosts reads the origins that a scenario names besides those of its steps.
func (c *compiler) hosts(n *yaml.Node) (origins []*url.URL) {
	for _, item := range c.List(n) {
		u, err := scenario.ParseURL(c.fixedText(item))
		if err != nil || !strings.HasPrefix(u.Scheme, "http") {
			c.Fail(item, "a host is written with its scheme, as https://login.example")
			return nil
		}
		origins = append(origins, u)
	}
	return origins
}

// readDialing adds the file's ways to connect to those of the command line, which go first.
func (c *compiler) readDialing(m yamlfile.Mapping) {
	dialing := &c.options.Request.Dialing
	if n := m.Values["http_proxy"]; n != nil && dialing.Proxy == nil {
		c.Check(n, dialing.SetProxy(c.fixedText(n)))
	}
	var fromFile scenario.Dialing
	for _, item := range c.List(m.Values["resolve"]) {
		c.Check(item, fromFile.Resolve(c.fixedText(item)))
	}
	if fromFile.Resolved != nil {
		maps.Copy(fromFile.Resolved, dialing.Resolved)
		dialing.Resolved = fromFile.Resolved
	}
	c.Request.Dialing = *dialing
}

// readUsers reads how many users there are, and how often they log in.
func (c *compiler) readUsers(m yamlfile.Mapping) {
	for _, key := range []string{"max_users", "new_sessions"} {
		if m.Values[key] != nil && m.Values["setup"] == nil {
			c.Fail(m.Keys[key], "%s is for a scenario with a setup", key)
		}
	}
	// Every worker needs a user, even if the scenario allows fewer than there are workers.
	ownLimit := func(total int) int64 { return int64(max(c.share.Count(total), 1)) }
	minUsers := yamlfile.Parsed(&c.Reader, m.Values["users"], countUpTo(load.MaxFlows))
	c.users.min = int64(c.share.Count(minUsers))
	c.users.maxWaiting = ownLimit(max(minUsers, minWaitingUsers))
	c.users.newSessions = yamlfile.Parsed(&c.Reader, m.Values["new_sessions"], units.ParseShare)
	if n := m.Values["max_users"]; n != nil {
		maxUsers := yamlfile.Parsed(&c.Reader, n, countUpTo(load.MaxFlows))
		if maxUsers < max(minUsers, 1) {
			c.Fail(n, "max_users must be at least 1, and no less than users")
		}
		c.users.max = ownLimit(maxUsers)
	}
}

func (c *compiler) readSetup(m yamlfile.Mapping) {
	renew := c.mapping(m.Values["renew"], renewKeys)
	if m.Values["setup"] == nil {
		if renew.Node != nil {
			c.Fail(m.Keys["renew"], "renew is for a scenario with a setup")
		}
		return
	}
	c.flow = &flow{name: SetupName}
	c.flow.code, _ = c.steps(m.Values["setup"])
	c.setup, c.renewal.every = c.flow, yamlfile.Parsed(&c.Reader, renew.Values["every"], parseTime)
	if on := renew.Values["on"]; on != nil {
		var err error
		c.renewal.on, err = load.ParseStatusSet(strings.Join(c.Texts(on), ","))
		c.Check(on, err)
	}
}

func (c *compiler) readFlows(m yamlfile.Mapping) {
	items, keys := c.List(m.Values["flows"]), flowKeys
	if c.oneOf(m, "flows", "steps") == "steps" {
		items = []*yaml.Node{{
			Kind:    yaml.MappingNode,
			Line:    m.Keys["steps"].Line,
			Column:  m.Keys["steps"].Column,
			Content: []*yaml.Node{m.Keys["steps"], m.Values["steps"]},
		}}
	}
	fromSetup, named := slices.Clip(c.known), map[string]bool{SetupName: true}
	for i, item := range items {
		m := c.mapping(item, keys)
		f := &flow{name: cmp.Or(c.Text(m.Values["name"]), fmt.Sprint("flow ", i+1)), weight: 1}
		if m.Values["weight"] != nil {
			f.weight = yamlfile.Parsed(&c.Reader, m.Values["weight"], parseWeight)
		}
		if named[f.name] {
			c.Fail(item, "another flow is named %q", f.name)
		}
		c.flow, c.known, named[f.name] = f, fromSetup, true
		f.group = c.addGroup(item, StatsGroup{
			Flow: f.name,
			SLO:  yamlfile.Parsed(&c.Reader, m.Values["slo"], stats.ParseSLO),
		})
		before := len(c.requests)
		var span time.Duration
		f.code, span = c.steps(m.Values["steps"])
		if len(c.requests) == before {
			c.Fail(item, "the flow sends nothing; give it steps, such as - get: /")
		}
		c.flows, c.weight = append(c.flows, f), c.weight+f.weight
		if f.weight > 0 {
			c.Span = max(c.Span, span)
		}
	}
	if c.weight == 0 {
		c.Fail(m.Node, "the scenario needs steps, or flows with a weight above zero")
	}
	// A user keeps what setup saved, and its rows of the feeds that setup uses.
	for _, name := range fromSetup {
		c.slots.kept = append(c.slots.kept, c.variables[name])
	}
	for _, f := range cmp.Or(c.setup, new(flow)).feeds {
		c.slots.kept = append(c.slots.kept, f.slots...)
	}
	c.slots.variables = len(c.variables)
}

// addGroup lets steps of one name share their results. Past the limit, a group
// with no SLO has none of its own.
func (c *compiler) addGroup(n *yaml.Node, p StatsGroup) int {
	if i := slices.IndexFunc(c.Groups, func(other StatsGroup) bool {
		return other.Flow == p.Flow && other.Step == p.Step
	}); i > 0 {
		c.Groups[i].SLO = append(c.Groups[i].SLO, p.SLO...)
		return i
	}
	if len(c.Groups) <= load.MaxGroups {
		c.Groups = append(c.Groups, p)
		return len(c.Groups) - 1
	}
	if len(p.SLO) > 0 {
		c.Fail(n, "only the first %d steps and flows can have an SLO", load.MaxGroups)
	}
	c.Unlisted = true
	return 0
}
