package experiment

import (
	"context"
	"fmt"
	"strings"
	"sync"
)

// connectDatabases fails if a server that the user named can't be read. It returns a warning for each that has indexes
// which an earlier trial left behind.
func (s Sight) connectDatabases(ctx context.Context) (warnings []string, err error) {
	for _, source := range s.Databases {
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
func (s Sight) watchIdleDatabases(ctx context.Context) {
	var watching sync.WaitGroup
	for _, source := range s.Databases {
		watching.Go(func() { source.WatchIdle(ctx) })
	}
	watching.Wait()
}

// closeDatabases ends the connections. A later observation opens them again.
func (s Sight) closeDatabases() {
	for _, source := range s.Databases {
		source.Close()
	}
}

// openDatabases is the first thing that a session does, so that a mistake in an address costs no build and no load.
func (s *session) openDatabases(ctx context.Context) error {
	if s.NoObserve {
		return nil
	}
	warnings, err := s.Sight.connectDatabases(ctx)
	if err != nil {
		return fmt.Errorf("%w. No load was sent", err)
	}
	for _, warning := range warnings {
		s.warn(warning)
	}
	s.Sight.watchIdleDatabases(ctx)
	return nil
}
