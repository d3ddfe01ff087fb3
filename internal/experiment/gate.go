package experiment

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/brunt-dev/brunt/internal/store"
	"github.com/brunt-dev/brunt/internal/units"
)

// Gate is a change for the worse that must not happen.
type Gate struct {
	Metric store.Metric
	Limit  float64 // B ÷ A - 1: at most zero for capacity, and at least zero for the rest
}

func (g Gate) String() string {
	operator := ">"
	if g.Metric.HigherIsBetter() {
		operator = "<"
	}
	return fmt.Sprintf("%s%s%+.6g%%", g.Metric, operator, 100*g.Limit)
}

var gateForm = regexp.MustCompile(`^(\w+)\s*([<>])=?\s*([+-]?)(\d{1,4}(?:\.\d{1,2})?\s*%)$`)

// ParseGates reads a list such as "capacity<-5%,p99>+10%".
func ParseGates(text string) (gates []Gate, err error) {
	for item := range strings.SplitSeq(text, ",") {
		m := gateForm.FindStringSubmatch(strings.TrimSpace(item))
		if m == nil {
			return nil, fmt.Errorf("%q is not a change; write 'capacity<-5%%' or 'p99>+10%%', in quotes", item)
		}
		var g Gate
		g.Metric, err = store.ParseMetric(m[1])
		if err != nil {
			return nil, err
		}
		g.Limit, err = units.ParsePercent(m[4])
		if err != nil {
			return nil, err
		}
		if m[3] == "-" {
			g.Limit = -g.Limit
		}
		isNoLoss := m[2] != "<" || g.Limit > 0 || g.Limit <= -1
		if g.Metric.HigherIsBetter() && isNoLoss {
			return nil, fmt.Errorf("%q is no loss; write one as 'capacity<-5%%'", item)
		} else if !g.Metric.HigherIsBetter() && (m[2] != ">" || g.Limit < 0) {
			return nil, fmt.Errorf("%q is no loss; write one as '%s>+10%%'", item, g.Metric)
		}
		gates = append(gates, g)
	}
	return gates, nil
}

// gateState is what the pairs so far say of a gate.
type gateState int

const (
	gateUnmeasured gateState = iota // no pair has its metric
	gateFailed                      // the change is significant, and its estimate is past the limit
	gateSuspected                   // the estimate is past the limit, and is not significant
	gateOpen                        // the estimate is within the limit, and its interval is not
	gateCleared                     // the whole interval is within the limit
)

func (g Gate) isPast(change float64) bool {
	if g.Metric.HigherIsBetter() {
		return change < g.Limit
	}
	return change > g.Limit
}

// judge also returns the change, which has an interval unless the gate is unmeasured.
func (g Gate) judge(pairs []store.Pair, alpha float64) (gateState, *store.Change) {
	c, _ := changeIn(pairs, g.Metric, true, alpha)
	switch {
	case c == nil || c.Low == nil:
		return gateUnmeasured, c
	case g.isPast(c.Change) && c.Significant:
		return gateFailed, c
	case g.isPast(c.Change):
		return gateSuspected, c
	case g.isPast(*c.Low) || g.isPast(*c.High):
		return gateOpen, c
	}
	return gateCleared, c
}

// areGatesSettled reports whether one gate has failed, or all are cleared. They share alpha.
func areGatesSettled(gates []Gate, pairs []store.Pair, alpha float64) bool {
	cleared := 0
	for _, g := range gates {
		switch state, _ := g.judge(pairs, alpha/float64(len(gates))); state {
		case gateFailed:
			return true
		case gateCleared:
			cleared++
		}
	}
	return cleared == len(gates)
}

// recordGates gives each gate its result, and warns of those that the pairs left in doubt.
func recordGates(log *Log, gates []Gate, alpha float64) {
	ab := log.run.AB
	for _, g := range gates {
		state, c := g.judge(ab.Pairs, alpha/float64(len(gates)))
		ab.Gates = append(ab.Gates, store.Gate{
			Condition: g.String(), Failed: state == gateFailed ||
				state == gateUnmeasured, Inconclusive: state == gateSuspected,
		})
		switch state {
		case gateUnmeasured:
			log.warn(store.Doubt, "--fail-on %s: it could not be judged, because too few pairs measured %s",
				g, g.Metric)
		case gateSuspected:
			log.warn(store.Doubt, "--fail-on %s: the change of %+.1f%% is past the limit, but may be noise (%+.1f%% to %+.1f%%); "+
				"more --trials or a longer --budget would tell", g, 100*c.Change, 100**c.Low, 100**c.High)
		case gateOpen:
			if g.Metric == store.MetricCapacity && ab.AtCeiling {
				// B holds --max-rate, so more trials would tell no more.
				continue
			}
			log.warn(store.Doubt, "--fail-on %s: it passes, but these trials can't rule such a change out (%+.1f%% to %+.1f%%); "+
				"more --trials would narrow that", g, 100**c.Low, 100**c.High)
		}
	}
}
