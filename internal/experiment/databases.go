package experiment

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/brunt-dev/brunt/internal/store"
)

// connectDatabases fails if a server that the user named can't be read. It returns a warning for each that has indexes
// which an earlier trial left behind.
func (c ObserveConfig) connectDatabases(ctx context.Context) (warnings []string, err error) {
	for _, source := range c.Databases {
		leftovers, err := source.Connect(ctx)
		if err != nil {
			return nil, fmt.Errorf("can't read %w", err)
		}
		if leftovers != nil {
			warnings = append(warnings, fmt.Sprintf("%s has indexes that a killed `brunt tune --try-indexes` left behind. To remove them, run: %s",
				source, strings.Join(leftovers, "; ")))
		}
	}
	return warnings, nil
}

// watchIdleDatabases learns what the servers run for others, before there is any load.
func (c ObserveConfig) watchIdleDatabases(ctx context.Context) {
	var watching sync.WaitGroup
	for _, source := range c.Databases {
		watching.Go(func() { source.WatchIdle(ctx) })
	}
	watching.Wait()
}

// closeDatabases ends the connections. A later observation opens them again.
func (c ObserveConfig) closeDatabases() {
	for _, source := range c.Databases {
		source.Close()
	}
}

// openDatabases connects to the servers, and watches them while there is no load.
func (c ObserveConfig) openDatabases(ctx context.Context, log *Log) error {
	warnings, err := c.connectDatabases(ctx)
	if err != nil {
		return fmt.Errorf("%w. No load was sent", err)
	}
	for _, warning := range warnings {
		log.run.Warn(store.ActionNeeded, warning)
	}
	c.watchIdleDatabases(ctx)
	return nil
}
