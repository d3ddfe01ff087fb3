package rules

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/brunt-dev/brunt/internal/diagnose/model"
	"github.com/brunt-dev/brunt/internal/evidence"
)

// callGroup is the calls that one line is responsible for.
type callGroup struct {
	place model.Place
	calls []*model.Call // the busiest first
}

// groupCalls groups the requests' calls that match by the line that placeOf gives them.
func groupCalls(m *model.Model, match func(*model.Call) bool, placeOf func(*model.Call) model.Place) []*callGroup {
	calls := slices.Clone(m.Loaded.Calls)
	slices.SortStableFunc(calls, func(a, b *model.Call) int { return cmp.Compare(b.Busy, a.Busy) })
	var groups []*callGroup
	byLine := map[evidence.Frame]*callGroup{}
	for _, call := range calls {
		if call.Background || !match(call) {
			continue
		}
		place := placeOf(call)
		if byLine[place.Frame()] == nil {
			byLine[place.Frame()] = &callGroup{place: place}
			groups = append(groups, byLine[place.Frame()])
		}
		byLine[place.Frame()].calls = append(byLine[place.Frame()].calls, call)
	}
	return groups
}

// callsByLine groups all the requests' calls by the line that makes them.
func callsByLine(m *model.Model) []*callGroup {
	anyCall := func(*model.Call) bool { return true }
	lineOf := func(call *model.Call) model.Place { return m.CallPlace(call.Path) }
	return groupCalls(m, anyCall, lineOf)
}

func (g *callGroup) main() *model.Call { return g.calls[0] }

// has matches the calls' demands on any resource: the waits, the client's CPU and the dependency's.
func (g *callGroup) has(d *model.Demand) bool { return slices.Contains(g.calls, d.Call) }

func (g *callGroup) wait(m *model.Model) model.Wait {
	return m.Measure(func(p *model.ClassifiedSpan) bool { return slices.Contains(g.calls, p.Call) })
}

func (g *callGroup) sum(figure func(*model.Call) float64) float64 {
	var sum float64
	for _, call := range g.calls {
		sum += figure(call)
	}
	return sum
}

func roundTrips(call *model.Call) float64 { return call.RoundTrips }

// timing says how often the calls are made and how long one takes, for evidence.
func (g *callGroup) timing(m *model.Model) string {
	call := g.main()
	if call.RoundTrips == 0 || m.Rateless {
		return "the calls take " + describeWait(m, g.wait(m))
	}
	text := fmt.Sprintf("there are %s a second, and one takes %s", number(g.sum(roundTrips)), seconds(call.Each()))
	if call.Healthy != nil && call.Healthy.RoundTrips > 0 {
		text += fmt.Sprintf(", against %s when healthy", seconds(call.Healthy.Each()))
	}
	return text
}

func callsOut(p *model.ClassifiedSpan) bool { return p.Outbound }
