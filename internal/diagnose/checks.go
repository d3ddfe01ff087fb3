package diagnose

import (
	"fmt"

	"github.com/brunt-dev/brunt/internal/diagnose/model"
	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
	"github.com/brunt-dev/brunt/internal/stats"
)

// withholdImpossible checks that the figures add up. It removes one that doesn't, and warns of that: a figure that is
// missing does less harm than one that is wrong.
func (d *Diagnosis) withholdImpossible(m *model.Model) {
	d.checkRequestTime(m)
	d.checkShares()
	d.checkGains()
}

func (d *Diagnosis) withheld(what, why string) {
	d.Warnings = append(d.Warnings, fmt.Sprintf("%s withheld, since %s", what, why))
}

// checkRequestTime holds a request's time in the service against its measured latency. By Little's law, that is the
// requests inside against those that the generator waits for.
func (d *Diagnosis) checkRequestTime(m *model.Model) {
	inside, outstanding := m.Loaded.InFlight(), m.Loaded.Outstanding
	if d.Budget == nil || outstanding == 0 || inside <= thresholds.InFlightRatio*outstanding+thresholds.InFlightSlack {
		return
	}
	d.Budget.withholdTimes()
	d.withheld("the time budget's milliseconds are", fmt.Sprintf(
		"the service held %s requests while brunt waited for %s: it has other traffic, or goes on after its clients give up",
		stats.FormatNumber(inside), stats.FormatNumber(outstanding)))
}

func addsUp[T any](rows []T, share func(T) float64) bool {
	var sum float64
	for _, row := range rows {
		if !(share(row) >= 0) { // NaN too
			return false
		}
		sum += share(row)
	}
	return sum <= 1+thresholds.ShareSlack
}

func (d *Diagnosis) checkShares() {
	const why = "its shares do not add up"
	for i, r := range d.Resources {
		if !addsUp(r.Holders, func(h Holder) float64 { return h.Share }) {
			d.Resources[i].Holders = []Holder{}
			d.withheld("the table of "+r.Name+" is", why)
		}
	}
	b := d.Budget
	if b == nil {
		return
	}
	if !addsUp(b.Routes, func(r Route) float64 { return r.Share }) {
		b.Routes = nil
		d.withheld("the table of routes is", why)
	}
	if !addsUp(b.Calls, func(c Call) float64 { return c.Share }) {
		b.Calls = nil
		d.withheld("the table of calls is", why)
	}
	if !addsUp(b.Rows, func(r Row) float64 { return r.Share }) {
		d.Budget = nil
		d.withheld("the time budget is", why)
	}
}

// checkGains requires each estimate to lie within its range, and to rest on a share that is possible.
func (d *Diagnosis) checkGains() {
	for i := range d.Findings {
		f := &d.Findings[i]
		if f.Gain == nil {
			continue
		}
		ordered := 1 <= f.Gain.Low && f.Gain.Low <= f.Gain.Estimate && f.Gain.Estimate <= f.Gain.High
		if !ordered || !(f.ResourceShare <= 1+thresholds.ShareSlack) {
			f.Gain, f.MaxGain, f.Next = nil, 0, ""
			d.withheld("the gain of "+f.ID+" is", "it contradicts the other results")
		}
	}
}
