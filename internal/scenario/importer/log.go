package importer

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/brunt-dev/brunt/internal/redact"
	"github.com/brunt-dev/brunt/internal/scenario"
	"github.com/brunt-dev/brunt/internal/scenario/accesslog"
	"github.com/brunt-dev/brunt/internal/stats"
)

const (
	// maxRoutes is how many are counted; then the rarest make room.
	maxRoutes = 20_000
	// maxFlows is how many are written.
	maxFlows, maxSamples = 100, 8
)

// route is the requests whose paths differ only in their ids, and whose queries only in their values.
type route struct {
	method   string
	segments []segment
	query    []parameter
	count    int
}

// segment is one of a path: fixed text, or what was seen of an id.
type segment struct {
	text                 string
	minNumber, maxNumber int64
	samples              []string // sample values of an id that is no number
}

// parameter is one of a query, with some of the values that it had, still escaped.
type parameter struct {
	name     string
	hasValue bool
	samples  []string
}

// canBePicked reports whether a value can be written as a choice of {{pick}}.
func canBePicked(escaped string) bool {
	value, err := url.QueryUnescape(escaped)
	return err == nil && isText(value) && !strings.ContainsAny(value, "\"\r\n"+markOpen+markClose)
}

func (p *parameter) take(value string) {
	isNew := len(p.samples) < maxSamples && !slices.Contains(p.samples, value)
	// A credential stays alone, to become a variable.
	mayVary := canBePicked(value) && !isCredential(p.name, value) && p.name != "key"
	if mayVary && len(p.samples) == 1 && !canBePicked(p.samples[0]) {
		p.samples = nil
	}
	isNewVariant := p.samples != nil && isNew && mayVary
	isWorthKeeping := isNewVariant && canBePicked(p.samples[0]) && !isCredential(p.name, p.samples[0])
	if p.samples == nil || isWorthKeeping {
		p.samples = append(p.samples, strings.Clone(value))
	}
}

func (p *parameter) String() string {
	if !p.hasValue {
		return p.name
	}
	if len(p.samples) == 1 {
		return p.name + "=" + p.samples[0]
	}
	choices := "pick"
	for _, sample := range p.samples {
		value, _ := url.QueryUnescape(sample)
		choices += ` "` + value + `"`
	}
	return p.name + "=" + marked(choices)
}

const aNumber, anID = "\x00number", "\x00id"

var opaqueID = regexp.MustCompile(`^(?i:[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{16,24})$`)

func kindOf(text string) string {
	if n, err := strconv.ParseInt(text, 10, 50); err == nil && n >= 0 && strconv.FormatInt(n, 10) == text {
		return aNumber
	} else if opaqueID.MatchString(text) {
		return anID
	}
	return text
}

func (r *route) take(segments, values []string) {
	r.count++
	for i, value := range values {
		r.query[i].take(value)
	}
	for i, text := range segments {
		switch s := &r.segments[i]; {
		case s.text == aNumber:
			n, _ := strconv.ParseInt(text, 10, 64)
			s.minNumber, s.maxNumber = min(s.minNumber, n), max(s.maxNumber, n)
		case s.text == anID && len(s.samples) < maxSamples && !slices.Contains(s.samples, text):
			s.samples = append(s.samples, strings.Clone(text))
		}
	}
}

func (r *route) call() *call {
	var values, names []string
	for _, s := range r.segments {
		value, name := s.text, "{id}"
		switch {
		case s.text == aNumber:
			value = marked(fmt.Sprint("int ", s.minNumber, " ", s.maxNumber))
		case s.text == anID:
			value = marked("pick " + strings.Join(s.samples, " "))
		default:
			name = s.text
		}
		values, names = append(values, value), append(names, name)
	}
	c := &call{
		name:   r.method + " " + redact.Target(strings.Join(names, "/")),
		method: r.method,
		weight: float64(r.count),
	}
	c.url = strings.Join(values, "/")
	for _, p := range r.query {
		c.addQuery(p.String())
	}
	return c
}

// splitQuery returns a query's parameters, with no samples yet, and their values.
func splitQuery(query string) (parameters []parameter, values []string) {
	if query == "" {
		return nil, nil
	}
	for item := range strings.SplitSeq(query, "&") {
		name, value, hasValue := strings.Cut(item, "=")
		parameters = append(parameters, parameter{name: name, hasValue: hasValue})
		values = append(values, value)
	}
	return parameters, values
}

// fromLog weighs the routes that were answered with a success.
func fromLog(log *accesslog.Log, options Options) (*draft, error) {
	routes, failed := map[string]*route{}, 0
	commonestFirst := func() []*route {
		all := make([]*route, 0, len(routes))
		for _, key := range slices.Sorted(maps.Keys(routes)) {
			all = append(all, routes[key])
		}
		slices.SortStableFunc(all, func(a, b *route) int { return cmp.Compare(b.count, a.count) })
		return all
	}
	for e := range log.Entries() {
		if e.Status >= 400 && e.Status < 499 {
			failed++
			continue
		}
		target := string(scenario.AppendTarget(nil, e.Target))
		path, query, _ := strings.Cut(target, "?")
		parameters, values := splitQuery(query)
		segments, kinds := strings.Split(path, "/"), []string{}
		for _, text := range segments {
			kinds = append(kinds, kindOf(text))
		}
		key := e.Method + strings.Join(kinds, "/")
		for _, p := range parameters {
			key += "&" + p.name
		}
		if routes[key] == nil {
			if len(routes) == maxRoutes {
				rare := commonestFirst()[maxRoutes/2].count
				maps.DeleteFunc(routes, func(_ string, r *route) bool { return r.count <= rare })
			}
			routes[key] = &route{method: strings.Clone(e.Method), query: parameters}
			for _, kind := range kinds {
				routes[key].segments = append(routes[key].segments, segment{text: kind, minNumber: math.MaxInt64})
			}
		}
		routes[key].take(segments, values)
	}
	if err := cmp.Or(log.Empty(), log.Err); err != nil {
		return nil, err
	} else if len(routes) == 0 {
		return nil, fmt.Errorf("%s has no request that succeeded", log.Path)
	}
	d, kept := new(draft), 0
	for _, r := range commonestFirst()[:min(len(routes), maxFlows)] {
		c := r.call()
		c.url, kept = placeholderOrigin+c.url, kept+r.count
		d.calls = append(d.calls, c)
	}
	d.remarks = []string{fmt.Sprintf("%s of the log's %s requests, which came at %s a second on average.", stats.FormatShare(float64(kept)/float64(log.Requests)),
		stats.FormatNumber(float64(log.Requests)), stats.FormatNumber(float64(log.Requests)/max(log.Seconds, 1)))}
	d.notes = append([]string{fmt.Sprintf("Lines left out: %d with a 4xx status, %d of other methods (see --methods), and %d that can't be read.", failed, log.Skipped, log.Bad)}, log.Problems...)
	if options.To == nil {
		d.notes = append(d.notes, "A log names no server: change the base, or pass --to.")
	}
	return d, nil
}
