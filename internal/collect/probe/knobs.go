package probe

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/brunt-dev/brunt/internal/collect/pages"
)

const (
	knobsPage = "../brunt/knobs/"
	// knobLease is how long a change would outlive this process.
	knobLease = 30 * time.Second
)

// Knobs returns the probe's, with their values. It is nil without a probe.
func (c *Client) Knobs(ctx context.Context) map[string]int64 {
	if state := c.State(ctx, nil); state != nil {
		return state.Knobs
	}
	return nil
}

// MayTurn returns why the probe's knobs can't be changed, or nil.
func (c *Client) MayTurn(ctx context.Context) error {
	if c == nil {
		return errors.New("it has no kit/probe that brunt can see. If its probe has a token, " +
			"pass --pprof ADDRESS and --pprof-header 'Authorization: Bearer TOKEN'")
	}
	// Reading a knob is no method of the page's, but is checked for leave first.
	if _, err := c.site.Fetch(ctx, knobsPage+"GOGC", nil, pages.Patience,
		1<<10); !errors.Is(err, pages.Refusal(http.StatusMethodNotAllowed)) {
		return errors.New("its probe allows no changes without a token: set Options.Token in the service, " +
			"and pass it with --pprof-header 'Authorization: Bearer TOKEN'")
	}
	return nil
}

// Turn changes knobs until restore is called, which it must be unless there is
// an error. restore fails if a change lapsed early, or could not be undone.
func (c *Client) Turn(ctx context.Context, values map[string]int64) (restore func() error, err error) {
	send := func(ctx context.Context, method string) (err error) {
		for _, name := range slices.Sorted(maps.Keys(values)) {
			query := pages.Seconds(knobLease)
			query.Set("value", strconv.FormatInt(values[name], 10))
			if _, failed := c.site.Send(ctx, method, knobsPage+name, query,
				pages.Patience, 1<<10); failed != nil && err == nil {
				err = fmt.Errorf("the probe's knob %s: %w", name, failed)
			}
		}
		return err
	}
	// A change that is cut off might still arrive, after its undoing.
	ctx = context.WithoutCancel(ctx)
	if err := send(ctx, http.MethodPut); err != nil {
		send(ctx, http.MethodDelete)
		return nil, err
	}
	stop, renewed := make(chan struct{}), make(chan error)
	go func() {
		var err error
		for {
			select {
			case <-stop:
				renewed <- err
				return
			case <-time.After(knobLease / 3):
				err = errors.Join(err, send(ctx, http.MethodPut))
			}
		}
	}()
	return func() error {
		close(stop)
		lapsed := <-renewed
		if err := send(ctx, http.MethodDelete); err != nil {
			return fmt.Errorf("%w; it goes back by itself within %s", err, knobLease)
		}
		return lapsed
	}, nil
}
