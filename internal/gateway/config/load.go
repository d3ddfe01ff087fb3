package config

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/brunt-dev/brunt/internal/gateway/router"
	"github.com/brunt-dev/brunt/internal/input"
	"github.com/brunt-dev/brunt/internal/input/yamlfile"
	"github.com/brunt-dev/brunt/internal/wire/message"
)

const maxFile = 16 << 20

// reader fills in a Config.
type reader struct {
	yamlfile.Reader
	*Config
	addresses map[string]bool
}

// Load reads a file, and those that it names. Its errors have the line and column, and never a secret.
func Load(path string) (*Config, error) {
	text, err := input.ReadText(path, maxFile)
	if err != nil {
		return nil, err
	}
	return Parse(path, text)
}

// Parse is Load for a file's text.
func Parse(path string, text []byte) (*Config, error) {
	root, err := yamlfile.Parse(path, text)
	if err != nil {
		return nil, err
	} else if root == nil || yamlfile.IsNull(root) {
		return nil, fmt.Errorf("%s:1:1: the file is empty; it needs listen, upstreams and routes", path)
	}
	return read(path, root)
}

// Simple sends everything that comes to one address to some servers. admin may be empty.
func Simple(listen, admin string, to []string) (*Config, error) {
	node := func(kind yaml.Kind, content ...*yaml.Node) *yaml.Node {
		return &yaml.Node{Kind: kind, Content: content}
	}
	text := func(value string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value} }
	// A flag's value has the flag's number for its line, which an error gives back.
	flags := strings.NewReplacer(":0:0: ", "", ":1:0: ", "--listen: ", ":2:0: ", "--to: ", ":3:0: ", "--admin: ")
	given := func(flag int, value string) *yaml.Node {
		n := text(value)
		n.Line = flag
		return n
	}
	servers := node(yaml.SequenceNode)
	for _, url := range to {
		servers.Content = append(servers.Content, given(2, url))
	}
	root := node(yaml.MappingNode, text("listen"), given(1, listen),
		text("upstreams"), node(yaml.MappingNode, text("default"), node(yaml.MappingNode, text("servers"), servers)),
		text("routes"), node(yaml.MappingNode, text("match"), text("/"), text("upstream"), text("default")))
	if admin != "" {
		root.Content = append(root.Content, text("admin"), given(3, admin))
	}
	c, err := read("", root)
	if err != nil {
		return nil, errors.New(flags.Replace(err.Error()))
	}
	return c, nil
}

func read(path string, root *yaml.Node) (*Config, error) {
	r := &reader{
		Reader:    yamlfile.Reader{Path: path},
		Config:    &Config{Router: new(router.Router)},
		addresses: map[string]bool{},
	}
	// The format goes first, since a later one may have keys that we don't know.
	for _, e := range r.Entries(root) {
		if message.Equal(e.Key.Value, "format") && r.Text(e.Value) != strconv.Itoa(Format) {
			r.Fail(e.Value, "this gateway reads files of format %d", Format)
		}
	}
	m := r.Mapping(root, "format", "listen", "admin", "probe", "upstreams", "routes", "jwt", "rate_limits", "trusted_proxies",
		"request_headers", "response_headers", "limits", "tiers", "redis", "tickets", "access_log", "tracing")
	v := m.Values
	r.readListeners(m)
	r.readLimits(v["limits"])
	r.readObjectives(v["tiers"])
	r.readRedis(v["redis"])
	r.readTickets(v["tickets"])
	r.readTracing(v["tracing"])
	switch squeeze(r.text(v["access_log"])) {
	case Stdout, "-", "true", "on":
		r.AccessLog = Stdout
	case "false", "off", "none":
	default:
		r.AccessLog = r.outputPath(v["access_log"])
	}
	for _, n := range r.List(v["trusted_proxies"]) {
		r.Trusted = append(r.Trusted, value(r, n, noPrefix, parsePrefix))
	}
	for _, e := range r.Entries(r.need(m, "upstreams")) {
		r.Upstreams = append(r.Upstreams, r.upstream(e))
	}
	for _, e := range r.Entries(v["jwt"]) {
		r.JWT = append(r.JWT, r.jwt(e))
	}
	for _, e := range r.Entries(v["rate_limits"]) {
		r.RateLimits = append(r.RateLimits, r.rateLimit(e))
	}
	r.readRoutes(m)
	r.checkTokensIdentifyCallers(v["jwt"])
	if r.Err != nil {
		return nil, r.Err
	}
	return r.Config, nil
}

func (r *reader) readLimits(n *yaml.Node) {
	v := r.Mapping(n, "max_header", "max_body", "max_connections", "stale_memory",
		"header_timeout", "client_timeout", "idle_timeout", "drain").Values
	r.Limits = Limits{
		MaxHeader:      int(value(r, v["max_header"], 64<<10, sizeFrom(1<<10, message.MaxHead))),
		MaxBody:        value(r, v["max_body"], 4<<30, parseBodySize),
		MaxConnections: value(r, v["max_connections"], 0, countFrom(1, 100_000_000)),
		StaleMemory:    value(r, v["stale_memory"], 0, sizeFrom(1<<20, 1<<40)),
		HeaderTimeout:  r.duration(v["header_timeout"], 10*time.Second),
		ClientTimeout:  r.duration(v["client_timeout"], time.Minute),
		IdleTimeout:    r.duration(v["idle_timeout"], 2*time.Minute),
		Drain:          r.durationOrNone(v["drain"], 25*time.Second),
	}
}

func (r *reader) readObjectives(n *yaml.Node) {
	tiers := r.Mapping(n, "p0", "p1", "p2").Values
	for tier, availability := range [Tiers]float64{0.999, 0.995, 0.99} {
		v := r.Mapping(tiers["p"+strconv.Itoa(tier)], "availability", "latency", "within").Values
		r.Objectives[tier] = Objective{
			Availability: value(r, v["availability"], availability, parseObjective),
			Latency:      r.duration(v["latency"], time.Second),
			Within:       value(r, v["within"], 0.99, parseObjective),
		}
	}
}

func (r *reader) readRedis(n *yaml.Node) {
	if n == nil {
		return
	}
	m := r.Mapping(n, "url", "secret", "prefix")
	r.Redis = Redis{
		r.text(r.need(m, "url")), r.secret(r.need(m, "secret")), cmp.Or(r.text(m.Values["prefix"]), "brunt:"),
	}
	_, err := ParseRedisURL(r.Redis.URL)
	r.Check(m.Values["url"], err)
}

func (r *reader) readTickets(n *yaml.Node) {
	v := r.Mapping(n, "redis", "file", "rotate").Values
	r.Tickets = Tickets{
		r.Flag(v["redis"], r.Redis.URL != "" && v["file"] == nil), r.outputPath(v["file"]),
		r.duration(v["rotate"], 12*time.Hour),
	}
	switch {
	case r.Tickets.Redis && r.Redis.URL == "":
		r.Fail(v["redis"], "this needs the key redis at the top of the file")
	case r.Tickets.Redis && r.Tickets.File != "":
		r.Fail(v["file"], "tickets are shared through Redis or a file, not both")
	case r.Tickets.Rotate < time.Second:
		r.Fail(v["rotate"], "keys last at least a second")
	}
}

func (r *reader) readTracing(n *yaml.Node) {
	if n != nil {
		m := r.Mapping(n, "endpoint", "percent", "service")
		r.Tracing = Tracing{
			value(r, r.need(m, "endpoint"), "", parseWebURL), cmp.Or(r.text(m.Values["service"]), "brunt-gateway"),
			value(r, m.Values["percent"], 0.01, parsePercent),
		}
	}
}

// path is from the file's own folder.
func (r *reader) path(n *yaml.Node) string {
	path := r.text(n)
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	path, err := filepath.Abs(filepath.Join(filepath.Dir(r.Path), path))
	r.Check(n, err)
	return path
}
