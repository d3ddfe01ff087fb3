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

func TestSeveralRoutesAreNeverShownAsOneOfThem(t *testing.T) {
	route := routeTotal{name: "GET /{id}", firstName: "GET /{id}"}
	for _, step := range [][2]string{{"GET /export", "GET /export"}, {"GET /health", "GET /{id}"}, {"GET /export", "GET /{id}"}} {
		route.rename(step[0])
		if route.name != step[1] {
			t.Errorf("after %s it is %s", step[0], route.name)
		}
	}
}
