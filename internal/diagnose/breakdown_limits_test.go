package diagnose

import (
	"fmt"
	"testing"

	"github.com/brunt-dev/brunt/internal/observe"
)

func TestABudgetKeepsItsLargestRoutesAndCalls(t *testing.T) {
	for _, count := range []int{20, 21} {
		c := &evidenceCase{loaded: new(requestTime), rateless: true}
		c.Loaded = &observe.Observation{Activity: new(observe.Activity)}
		for i := 1; i <= count; i++ {
			c.loaded.parts = append(c.loaded.parts, part{handler: fmt.Sprint(i), site: Site{Line: i}, client: &clients[0], outbound: true, seconds: float64(i)})
			c.loaded.total += float64(i)
		}
		routes, calls := c.routes(), c.callSites()
		if len(routes) != 20 || len(calls) != 20 {
			t.Fatalf("of %d: %d routes and %d calls", count, len(routes), len(calls))
		}
		if smallest := count - 19; routes[19].Name != fmt.Sprint(smallest) || calls[19].Site.Line != smallest {
			t.Errorf("of %d, the last are %v and %v", count, routes[19], calls[19])
		}
	}
}
