package observe

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"
)

func TestRoutesPastTheLimitAreMerged(t *testing.T) {
	for _, more := range []int{0, 1, 50} {
		seen := requests{routes: map[string]*route{}}
		for i := range maxRoutes + more {
			seen.route(fmt.Sprint("GET /", i)).begun++
		}
		seen.route("GET /0").begun++
		rates := map[string]float64{}
		for _, r := range seen.routesOver(1e9) {
			rates[r.Name] = r.PerSecond
		}
		if len(rates) != maxRoutes+min(more, 1) || rates["GET /0"] != 2 || int(rates[routesLeftOver]+0.5) != more {
			t.Errorf("%d more: %d routes, the first at %v, and the rest at %v", more, len(rates), rates["GET /0"], rates[routesLeftOver])
		}
	}
}

func TestALongTimelineLosesEveryOtherReading(t *testing.T) {
	for _, c := range []struct{ seconds, readings, apart int }{
		{maxReadings - 1, maxReadings - 1, 1},
		{maxReadings, maxReadings / 2, 2},
		{maxReadings + 100, maxReadings/2 + 50, 2},
		{2 * maxReadings, maxReadings / 2, 4},
	} {
		synctest.Test(t, func(t *testing.T) {
			stop := Subject{}.Monitor(t.Context(), time.Millisecond)
			time.Sleep(time.Duration(c.seconds) * time.Second)
			readings := stop()
			if len(readings) != c.readings {
				t.Fatalf("%d readings in %d s", len(readings), c.seconds)
			}
			for i, r := range readings {
				if r.End != float64((i+1)*c.apart) {
					t.Fatalf("of %d s, reading %d ends at %v", c.seconds, i, r.End)
				}
			}
		})
	}
}
