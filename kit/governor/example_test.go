package governor_test

import (
	"fmt"

	"github.com/brunt-dev/brunt/kit/governor"
	"github.com/brunt-dev/brunt/kit/limiter"
)

func Example() {
	g := governor.Start(governor.Options{}) // within the container's limit
	defer g.Stop()

	// Take on less, rather than thrash, when memory runs short.
	l := limiter.New(limiter.Options{Pressure: g.Pressure})
	defer l.Close()

	fmt.Println(g.Pressure())
	// Output: false
}
