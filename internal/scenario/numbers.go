package scenario

import (
	"fmt"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/units"
)

// ParseRate reads a rate that the engine can keep, and returns it in starts a second.
func ParseRate(text string) (float64, error) {
	rate, err := units.ParseRate(text)
	if err != nil {
		return 0, units.Advise(err, "write requests a second, such as 500, 0.5 or 10k, or a minute, such as 30/m")
	}
	perSecond := rate.PerSecond()
	if perSecond < load.MinRate || perSecond > load.MaxRate {
		return 0, fmt.Errorf("the rate must be from one an hour to %s a second", stats.FormatNumber(load.MaxRate))
	}
	return perSecond, nil
}
