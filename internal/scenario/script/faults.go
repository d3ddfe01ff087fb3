package script

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/brunt-dev/brunt/internal/chaos"
	"github.com/brunt-dev/brunt/internal/input"
	"github.com/brunt-dev/brunt/internal/input/yamlfile"
	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/stats"
)

// Times of a fault that has none of its own.
const (
	usualStart  = 10 * time.Second
	usualLength = 10 * time.Second
)

func (c *compiler) readChaos(m yamlfile.Mapping) {
	t := &c.Chaos
	for _, e := range c.Entries(m.Values["proxies"]) {
		c.readProxy(e)
	}
	v := c.mapping(m.Values["phases"], phaseKeys).Values
	slo := func(key string) stats.SLO { return yamlfile.Parsed(&c.Reader, v[key], stats.ParseSLO) }
	t.Before = slo("before")
	t.During = slo("during")
	t.After = slo("after")
	t.RecoverWithin = yamlfile.Parsed(&c.Reader, v["recover_within"], parseMoment)
	for _, item := range c.List(m.Values["faults"]) {
		c.readFault(item)
	}
	if len(t.Routes) > chaos.MaxRoutes || len(t.Windows) > chaos.MaxWindows {
		c.Fail(m.Node, "a scenario may have at most %d proxies and %d faults", chaos.MaxRoutes, chaos.MaxWindows)
	}
	if m.Values["phases"] != nil && t.Windows == nil {
		c.Fail(m.Keys["phases"], "phases is for a scenario with faults")
	}
}

func (c *compiler) readProxy(e yamlfile.Entry) {
	route, m := chaos.Route{Name: c.Text(e.Key)}, c.mapping(e.Value, proxyKeys)
	if m.Values["listen"] == nil || m.Values["to"] == nil {
		c.Fail(e.Key, "a proxy needs listen and to, as {listen: 15432, to: 127.0.0.1:5432}")
		return
	}
	listen, _ := c.template(m.Values["listen"]).Cut()
	to, _ := c.template(m.Values["to"]).Cut()
	c.Check(m.Values["listen"], route.SetListen(listen))
	c.Check(m.Values["to"], route.SetTo(to))
	if slices.ContainsFunc(c.Chaos.Routes, func(other chaos.Route) bool { return other.Listen == route.Listen }) ||
		strings.HasSuffix(route.Listen, ":0") {
		c.Fail(m.Values["listen"], "each proxy needs a port of its own")
	}
	c.Chaos.Routes = append(c.Chaos.Routes, route)
}

func (c *compiler) readFault(n *yaml.Node) {
	t, m := &c.Chaos, c.mapping(n, faultKeys)
	v, route := m.Values, c.proxyOf(m)
	s := chaos.FaultWindow{
		Proxy: route.Name,
		At:    t.End() + usualStart,
		For:   usualLength,
		SLO:   yamlfile.Parsed(&c.Reader, v["slo"], stats.ParseSLO),
	}
	if t.Windows != nil {
		s.At += t.RecoverWithin
	}
	if v["at"] != nil {
		s.At = yamlfile.Parsed(&c.Reader, v["at"], parseMoment)
	}
	if strings.EqualFold(c.Text(v["for"]), "rest") {
		s.For = 0
	} else if v["for"] != nil {
		s.For = yamlfile.Parsed(&c.Reader, v["for"], parseMoment)
	}
	var written []string
	for _, e := range c.Entries(n) { // in their order, since the first is the one that find varies
		for _, setting := range chaos.Settings {
			if m.Keys[setting.Name] != e.Key {
				continue
			}
			c.Check(e.Value, setting.Set(&s.Fault, c.Text(e.Value)))
			written = append(written, setting.Name+" "+c.Text(e.Value))
			if s.Varied.Name == "" && setting.Phrase != "" {
				s.Varied = setting
			}
		}
	}
	s.Settings = strings.Join(written, ", ")
	s.Name = cmp.Or(c.Text(v["name"]), s.Proxy+" "+s.Settings)
	alongside := s.Fault
	for _, other := range t.Windows {
		if other.Name == s.Name && v["name"] != nil {
			c.Fail(v["name"], "another fault is named %q", s.Name)
		} else if other.Name == s.Name {
			s.Name = fmt.Sprintf("%s (fault %d)", s.Name, len(t.Windows)+1)
		}
		if other.Proxy == s.Proxy {
			alongside = alongside.With(other.Fault)
		}
	}
	route.HTTP = route.HTTP || s.NeedsHTTP()
	switch {
	case written == nil:
		c.Fail(n, "the fault does nothing; give it a setting, such as delay: 200ms or partition: both")
	case s.At < time.Second:
		c.Fail(v["at"], "a fault begins at 1s or later, so that there is something to compare it with")
	case s.At+s.For > chaos.MaxLength:
		c.Fail(n, "faults must end within %.0f hours", chaos.MaxLength.Hours())
	case route.HTTP && s.NeedsTLS() && !alongside.NeedsHTTP():
		c.Fail(n, "TLS faults need traffic that is encrypted, and this proxy's to is http://")
	}
	c.Check(n, cmp.Or(s.Check(), alongside.Check()))
	t.Windows = append(t.Windows, s)
}

// proxyOf needs no name where there is only one.
func (c *compiler) proxyOf(m yamlfile.Mapping) *chaos.Route {
	name, routes := c.Text(m.Values["proxy"]), c.Chaos.Routes
	var names []string
	for i, route := range routes {
		names = append(names, route.Name)
		if route.Name == name || name == "" && len(routes) == 1 {
			return &routes[i]
		}
	}
	if name == "" {
		c.Fail(m.Node, "a fault needs a proxy, which is one of those under proxies")
	}
	c.Fail(m.Values["proxy"], "there is no proxy %q%s", name, input.Suggest(name, names))
	return new(chaos.Route)
}

func parseMoment(text string) (time.Duration, error) {
	d, err := parseTime(text)
	if err != nil || d == 0 || d%load.Tick != 0 {
		return 0, errors.New("write a time above zero, in tenths of a second, such as 500ms, 30s or 2m")
	}
	return d, nil
}
