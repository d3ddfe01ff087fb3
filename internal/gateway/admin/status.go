package admin

import (
	_ "embed"
	"fmt"
	"html/template"
	"math"
	"net/http"
	"time"

	"github.com/brunt-dev/brunt/internal/gateway/config"
	"github.com/brunt-dev/brunt/internal/gateway/meter"
	"github.com/brunt-dev/brunt/internal/gateway/upstream"
	"github.com/brunt-dev/brunt/kit/breaker"
	"github.com/brunt-dev/brunt/kit/limiter"
)

//go:embed status.html
var statusSource string

var statusPage = template.Must(template.New("status").Funcs(template.FuncMap{
	// Rounding down keeps a miss from showing as 100%.
	"percent": func(share float64) string { return fmt.Sprintf("%g%%", math.Floor(share*1e4+1e-6)/100) },
	"since":   func(t time.Time) time.Duration { return time.Since(t).Round(time.Second) },
}).Parse(statusSource))

type status struct {
	View
	Resumption float64
	Tiers      []tierRow
	Rows       []upstreamRow
}

type tierRow struct {
	Tier                   config.Tier
	Goal                   config.Objective
	Recent                 meter.Tally
	Rate, Degraded, Failed float64 // a second
}

type upstreamRow struct {
	Upstream *upstream.Upstream
	Limiter  limiter.Stats
	Breaker  breaker.Stats
}

func writeStatus(w http.ResponseWriter, v View) {
	const lately = 5 * time.Second
	s, now := status{View: v, Resumption: resumption(v.Meter)}, time.Now()
	for i := range v.Meter.Tiers {
		t := &v.Meter.Tiers[i]
		latest := t.Recent(now.Add(-lately))
		rate := func(count uint64) float64 { return float64(count) / now.Sub(latest.Since).Seconds() }
		s.Tiers = append(s.Tiers, tierRow{config.Tier(i), v.Config.Objectives[i], t.Recent(time.Time{}), rate(latest.Requests), rate(latest.Degraded), rate(latest.Failed)})
	}
	for _, c := range v.Config.Upstreams {
		row := upstreamRow{Upstream: v.Upstreams[c.Name]}
		row.Limiter, row.Breaker = row.Upstream.Guards()
		s.Rows = append(s.Rows, row)
	}
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; img-src data:")
	w.Header().Set("Cache-Control", "no-store")
	statusPage.Execute(w, s)
}
