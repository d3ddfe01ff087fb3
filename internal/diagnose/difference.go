package diagnose

import (
	"cmp"
	"math"
	"slices"

	"github.com/brunt-dev/brunt/internal/diagnose/golang"
	"github.com/brunt-dev/brunt/internal/diagnose/model"
	"github.com/brunt-dev/brunt/internal/evidence"
)

// Difference is what one function costs an average request, in two variants of
// a service. A library's work counts for the user's function that called it.
type Difference struct {
	Kind     string  `json:"kind"` // "cpu" or "waiting", in milliseconds, or "alloc", in bytes
	Function string  `json:"function"`
	File     string  `json:"file,omitempty"` // its costliest line, where it costs more
	Line     int     `json:"line,omitempty"`
	A        float64 `json:"a"`
	B        float64 `json:"b"`
}

// CPUDifferences lists the largest first. The machine's speed changes between
// two profiles, so each is scaled to the milliseconds that many trials measured,
// where those are not zero.
func CPUDifferences(a, b Profiles, totalA, totalB float64) []Difference {
	scale := func(samples []evidence.Sample, total float64) float64 {
		if sum := evidence.Sum(samples); total > 0 && sum > 0 {
			return total / sum
		}
		return 1e3
	}
	return differences("cpu", a.CPU, b.CPU, scale(a.CPU, totalA), scale(b.CPU, totalB))
}

// AllocDifferences lists the largest first.
func AllocDifferences(a, b Profiles) []Difference {
	return differences("alloc", a.Allocated, b.Allocated, 1, 1)
}

// WaitingDifferences lists the largest first.
func WaitingDifferences(a, b Profiles) []Difference {
	return differences("waiting", a.Waiting, b.Waiting, 1e3, 1e3)
}

func differences(kind string, a, b []evidence.Sample, scaleA, scaleB float64) (found []Difference) {
	// Less than this much of the whole is within the sampling error of a short profile.
	const minShare, maxDifferences = 0.08, 3
	var sides [2]map[string]*model.Ranking[Site]
	for i, samples := range [][]evidence.Sample{a, b} {
		sides[i] = map[string]*model.Ranking[Site]{}
		for _, s := range samples {
			site := new(model.Lines).Site(model.Deepest(model.PathOf(s.Stack)))
			name := cmp.Or(golang.ShortName(site.Function), "the runtime and the server")
			if site.Function == "" && golang.Collector.In(s.Stack) {
				name = "the garbage collector"
			}
			if sides[i][name] == nil {
				sides[i][name] = new(model.Ranking[Site])
			}
			sides[i][name].Add(site, s.Value*[]float64{scaleA, scaleB}[i])
		}
	}
	whole := max(evidence.Sum(a)*scaleA, evidence.Sum(b)*scaleB)
	for _, side := range sides {
		for name := range side {
			ofA, ofB := cmp.Or(sides[0][name], new(model.Ranking[Site])), cmp.Or(sides[1][name], new(model.Ranking[Site]))
			d := Difference{Kind: kind, Function: name, A: ofA.Total, B: ofB.Total}
			if math.Abs(d.B-d.A) <= minShare*whole ||
				slices.ContainsFunc(found, func(other Difference) bool { return other.Function == name }) {
				continue
			}
			if d.A > d.B {
				ofB = ofA
			}
			costliest := ofB.Sorted()[0].Key
			d.File, d.Line = costliest.File, costliest.Line
			found = append(found, d)
		}
	}
	slices.SortFunc(found, func(x, y Difference) int {
		return cmp.Or(cmp.Compare(math.Abs(y.B-y.A), math.Abs(x.B-x.A)), cmp.Compare(x.Function, y.Function))
	})
	return found[:min(len(found), maxDifferences)]
}
