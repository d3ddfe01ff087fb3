package diagnose

import (
	"cmp"
	"math"
	"slices"

	"github.com/brunt-dev/brunt/internal/observe"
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
	scale := func(samples []observe.Sample, total float64) float64 {
		if sum := observe.Sum(samples); total > 0 && sum > 0 {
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

func differences(kind string, a, b []observe.Sample, scaleA, scaleB float64) (found []Difference) {
	// Less than this much of the whole is within the sampling error of a short profile.
	const least, most = 0.08, 3
	var sides [2]map[string]*ranking[Site]
	for i, samples := range [][]observe.Sample{a, b} {
		sides[i] = map[string]*ranking[Site]{}
		for _, s := range samples {
			site := siteOf(s.Stack)
			name := cmp.Or(shortName(site.Function), "the runtime and the server")
			if site.Function == "" && has(s.Stack, "gcBgMarkWorker", "bgsweep", "bgscavenge") {
				name = "the garbage collector"
			}
			if sides[i][name] == nil {
				sides[i][name] = new(ranking[Site])
			}
			sides[i][name].add(site, s.Value*[]float64{scaleA, scaleB}[i])
		}
	}
	whole := max(observe.Sum(a)*scaleA, observe.Sum(b)*scaleB)
	for _, side := range sides {
		for name := range side {
			ofA, ofB := cmp.Or(sides[0][name], new(ranking[Site])), cmp.Or(sides[1][name], new(ranking[Site]))
			d := Difference{Kind: kind, Function: name, A: ofA.total, B: ofB.total}
			if math.Abs(d.B-d.A) <= least*whole || slices.ContainsFunc(found, func(other Difference) bool { return other.Function == name }) {
				continue
			}
			if d.A > d.B {
				ofB = ofA
			}
			costliest := ofB.sorted()[0].key
			d.File, d.Line = costliest.File, costliest.Line
			found = append(found, d)
		}
	}
	slices.SortFunc(found, func(x, y Difference) int {
		return cmp.Or(cmp.Compare(math.Abs(y.B-y.A), math.Abs(x.B-x.A)), cmp.Compare(x.Function, y.Function))
	})
	return found[:min(len(found), most)]
}
