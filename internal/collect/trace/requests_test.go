package trace

import (
	"fmt"
	"math"
	"testing"
)

func TestRoutesPastTheLimitAreMerged(t *testing.T) {
	for _, more := range []int{0, 1, 50} {
		totals := newTotals()
		totals.now = 1e9
		for i := range maxRoutes + more {
			totals.requests.route(fmt.Sprint("GET /", i)).begun++
		}
		totals.requests.route("GET /0").begun++
		rates := map[string]float64{}
		for _, r := range totals.routes() {
			rates[r.Name] = r.PerSecond
		}
		if len(rates) != maxRoutes+min(more, 1) || rates["GET /0"] != 2 || math.Round(rates[otherRoutes]) != float64(more) {
			t.Errorf("%d more: %d routes, the first at %v, and the rest at %v", more, len(rates), rates["GET /0"], rates[otherRoutes])
		}
	}
}
