package collect

import (
	"context"
	"sync"
	"time"

	"github.com/brunt-dev/brunt/internal/evidence"
)

// watchDatabases observes all of the subject's servers at once. One that is lost gives a warning, and the rest go on.
func (r *Recording) watchDatabases(ctx context.Context, window time.Duration) {
	sources := r.subject.Databases
	seen, failures := make([]*evidence.Database, len(sources)), make([]error, len(sources))
	var watching sync.WaitGroup
	for i, source := range sources {
		watching.Go(func() { seen[i], failures[i] = source.Watch(ctx, window) })
	}
	watching.Wait()

	r.mu.Lock()
	defer r.mu.Unlock()
	r.Databases = nil
	for i, d := range seen {
		if d != nil {
			r.Databases = append(r.Databases, *d)
		}
		if failures[i] != nil && ctx.Err() == nil {
			r.warnings = append(r.warnings, "the diagnosis is partial: brunt lost "+failures[i].Error())
		}
	}
}
