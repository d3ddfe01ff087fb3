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
	return fmt.Sprintf("%s%s%+.6g%%", g.Metric, map[bool]string{true: "<", false: ">"}[g.Metric.HigherIsBetter()], 100*g.Limit)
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
		if g.Metric, err = store.ParseMetric(m[1]); err != nil {
			return nil, err
		}
		if g.Limit, err = units.ParsePercent(m[4]); err != nil {
			return nil, err
		}
		if m[3] == "-" {
			g.Limit = -g.Limit
		}
		if g.Metric.HigherIsBetter() && (m[2] != "<" || g.Limit > 0 || g.Limit <= -1) {
			return nil, fmt.Errorf("%q is no loss; write one as 'capacity<-5%%'", item)
		} else if !g.Metric.HigherIsBetter() && (m[2] != ">" || g.Limit < 0) {
			return nil, fmt.Errorf("%q is no loss; write one as '%s>+10%%'", item, g.Metric)
		}
		gates = append(gates, g)
	}
	return gates, nil
}

// judge fails the gate if the change is significant at alpha, and beyond the
// limit. doubt is set if it passes without such a change being ruled out.
func (g Gate) judge(pairs []store.Pair, alpha float64) (failed bool, doubt string) {
	beyond := func(change float64) bool { return change != g.Limit && change < g.Limit == g.Metric.HigherIsBetter() }
	switch c, _ := changeIn(pairs, g.Metric, true, alpha); {
	case c == nil || c.Low == nil:
		return true, "it could not be judged, for want of pairs that measured " + string(g.Metric)
	case c.Significant && beyond(c.Change):
		return true, ""
	case beyond(*c.Low) || beyond(*c.High):
		return false, fmt.Sprintf("it passes, but these trials can't rule such a change out (%+.1f%% to %+.1f%%); more --trials would narrow that", 100**c.Low, 100**c.High)
	}
	return false, ""
}

// fewestPairsFor is the least that can be significant when so many gates share Alpha.
func fewestPairsFor(gates int) (pairs int) {
	for pairs = FewestPairs; float64(2*gates) > Alpha*float64(int(1)<<pairs); pairs++ {
	}
	return pairs
}
