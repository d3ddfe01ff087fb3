package experiment

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/fleet"
	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/scenario/script"
	"github.com/brunt-dev/brunt/internal/store"
)

// Generator sends a session's load, from this process or from workers. It keeps its connections between loads.
type Generator interface {
	// Play runs a plan. It calls watch at each tick, and starts no more flows once that returns false.
	Play(ctx context.Context, plan load.Plan, playOptions script.PlayOptions, watch func(*load.Progress) bool) (*load.Result, []script.Exchange)
	// Forget has every user take the scenario's setup again.
	Forget()
	// Trim closes idle connections until about keep are left.
	Trim(keep int)
	// Idle is how many connections are being kept.
	Idle() int
	Close()
}

// openGenerator makes one for loads of up to rate.
func openGenerator(ctx context.Context, setup *Setup, rate float64) (Generator, error) {
	sizes := script.Sizes{
		Loops:       setup.Threads,
		Connections: setup.Connections,
		HTTP2:       setup.HTTP2,
		Timeout:     setup.Timeout,
	}
	if setup.Fleet != nil {
		workers, err := setup.Fleet.Open(ctx, setup.Script, sizes, rate)
		if _, isUsers := errors.AsType[fleet.InputError](err); isUsers {
			return nil, InputError{err}
		}
		return workers, err
	}
	player, err := setup.Script.NewPlayer(ctx, sizes)
	if _, isUnreachable := errors.AsType[script.Unreachable](err); err != nil && !isUnreachable {
		return nil, InputError{err}
	}
	return player, err
}

// blameTightestWorker makes a worker's want of descriptors a limit of that worker's.
func blameTightestWorker(setup *Setup, result *load.Result) {
	if setup.Fleet == nil || setup.Connections < setup.connectionRoom() {
		return
	}
	if limit, _ := result.Limit(setup.SLO); limit != load.ByConnections {
		return
	}
	w := setup.tightestWorker()
	for i, member := range result.Workers {
		if member.Name == w.Name {
			result.Workers[i].Saturation = fmt.Sprintf("it may open only %d connections, and all have equal shares; raise its `ulimit -n`", w.Room)
		}
	}
}

// sendsFromHere reports whether any of the load comes from this machine. It warns if the target is a loopback address
// and a worker is elsewhere.
func sendsFromHere(setup *Setup, log *Log) bool {
	if setup.Fleet == nil {
		return true
	}
	machine, _ := os.Hostname()
	workers := setup.Fleet.Workers()
	host := setup.Script.Request.URL.Hostname()
	address, _ := netip.ParseAddr(host)
	isLoopback := address.IsLoopback() || strings.EqualFold(host, "localhost")
	far := slices.IndexFunc(workers, func(w fleet.Presence) bool { return w.Machine != machine })
	if far >= 0 && isLoopback {
		log.warn(store.Doubt, "to the worker %s, %s is its own machine and not this one", workers[far].Name, host)
	}
	return slices.ContainsFunc(workers, func(w fleet.Presence) bool { return w.Machine == machine })
}
