package admin

import (
	_ "embed"
	"fmt"
	"html"
	"io"
	"maps"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/brunt-dev/brunt/internal/gateway/config"
	"github.com/brunt-dev/brunt/internal/gateway/upstream"
)

// The page is not an html/template, because a program that links templates must keep every exported method of every
// library.

//go:embed head.html
var statusHead string

// rateWindow is the time over which the page's rates are taken.
const rateWindow = 5 * time.Second

// page is HTML in the making.
type page struct {
	markup strings.Builder
}

// add appends markup, with each value escaped in the place of a %s.
func (p *page) add(markup string, values ...any) {
	escaped := make([]any, len(values))
	for i, value := range values {
		escaped[i] = html.EscapeString(fmt.Sprint(value))
	}
	fmt.Fprintf(&p.markup, markup, escaped...)
}

// percent rounds down, which keeps a miss from showing as 100%.
func percent(share float64) string { return fmt.Sprintf("%g%%", math.Floor(share*1e4+1e-6)/100) }

func since(t time.Time) time.Duration { return time.Since(t).Round(time.Second) }

func writeStatus(w http.ResponseWriter, v View) {
	var p page
	p.addSummary(v)
	p.addTiers(v)
	p.addUpstreams(v)
	p.addProblems(v.Meter.Problems())
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; img-src data:")
	w.Header().Set("Cache-Control", "no-store")
	io.WriteString(w, statusHead+p.markup.String()+"</html>\n")
}

func (p *page) addSummary(v View) {
	p.add(`<p class="note">Up %s · config loaded %s ago`, since(v.Started), since(v.Loaded))
	p.add(" · connections: %s", v.Meter.Connections.Load())
	if v.Meter.FullHandshakes.Load() > 0 {
		p.add(" · %s of TLS sessions resumed", percent(resumption(v.Meter)))
	}
	p.add(` · <a href="metrics">metrics</a></p>`)
	if v.Draining {
		p.add(`<p class="bad">Draining: no new connections are taken.</p>`)
	}
	if v.ReloadFailed {
		p.add(`<p class="bad">The last reload failed, so the earlier config is serving. The log says why.</p>`)
	}
}

func (p *page) addTiers(v View) {
	p.add("\n<h2>Tiers <small>rates over 5 seconds, objectives over 5 minutes</small></h2>\n<table>\n")
	p.add("<tr><th>Tier<th>Requests/s<th>Degraded/s<th>Failed/s<th>Available<th>In time\n")
	now := time.Now()
	for i := range v.Meter.Tiers {
		tier, goal := &v.Meter.Tiers[i], v.Config.Objectives[i]
		p.add("<tr><td>%s", config.Tier(i))
		latest := tier.Recent(now.Add(-rateWindow))
		for _, count := range []uint64{latest.Requests, latest.Degraded, latest.Failed} {
			p.add("<td>%s", fmt.Sprintf("%.0f", float64(count)/now.Sub(latest.Since).Seconds()))
		}
		recent := tier.Recent(time.Time{})
		if recent.Requests == 0 {
			p.add(`<td class="note">no requests<td class="note">no requests`)
			continue
		}
		p.addObjective(recent.Availability(), goal.Availability, "")
		p.addObjective(recent.Timeliness(), goal.Within, fmt.Sprint(" in ", goal.Latency))
	}
	p.add("</table>\n")
}

func (p *page) addObjective(share, goal float64, condition string) {
	if share < goal {
		p.add(`<td><span class="bad">%s</span>`, percent(share))
	} else {
		p.add("<td>%s", percent(share))
	}
	p.add(" <small>goal %s%s</small>", percent(goal), condition)
}

func (p *page) addUpstreams(v View) {
	p.add("<h2>Upstreams</h2>\n<table>\n")
	p.add(`<tr><th>Upstream<th class="text">Breaker<th>Limit<th>In flight<th>Waiting<th class="text">Servers`)
	for _, configured := range v.Config.Upstreams {
		p.addUpstream(v.Upstreams[configured.Name])
	}
	p.add("</table>\n")
}

func (p *page) addUpstream(u *upstream.Upstream) {
	limiter, breaker := u.Guards()
	p.add("\n<tr><td>%s", u.Name)
	if u.Breaker {
		p.add(`<td class="text %s">%s`, breaker.State, breaker.State)
	} else {
		p.add(`<td class="text">off`)
	}
	switch {
	case !u.Limiter:
		p.add("<td>off")
	case limiter.Overloaded:
		p.add(`<td><span class="bad">overloaded</span> %s`, limiter.Limit)
	default:
		p.add("<td>%s", limiter.Limit)
	}
	p.add(`<td>%s<td>%s<td class="text">`, limiter.InFlight, limiter.Waiting)
	servers := u.Servers()
	if len(servers) == 0 {
		p.add(`<span class="bad">no address</span>`)
	}
	for _, s := range servers {
		state := s.State()
		p.add(`%s <span class="%s">%s</span> <small>%s in use</small><br>`, s.Name, state, state, s.InFlight())
	}
}

func (p *page) addProblems(counts map[string]uint64) {
	if len(counts) == 0 {
		return
	}
	p.add("<h2>Problems <small>since the start</small></h2>\n<table>")
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		p.add("<tr><td>%s<td>%s", name, counts[name])
	}
	p.add("</table>\n")
}
