//go:build linux

package main

import (
	"context"
	"time"

	"github.com/brunt-dev/brunt/internal/chaos"
)

const (
	// cycle is how often the faults repeat, so that every period has the same ones.
	cycle = time.Minute
	// calmPeriod is the end of each cycle, when no proxy has a fault and the metrics can return to their floors. It
	// begins with a reset of every connection, because pools keep the extra connections that a fault made them open.
	calmPeriod = cycle / 3
)

var epoch = time.Now()

// startFaultProxy starts a proxy that cycles through the faults until ctx ends. Each fault gets an equal slot of the
// cycle, and is active for the middle half of that slot.
func startFaultProxy(
	ctx context.Context, to string, readsHTTP bool, faults ...chaos.Fault,
) (address string, err error) {
	proxy, err := chaos.Start(chaos.Route{Listen: "127.0.0.1:0", To: to, HTTP: readsHTTP}, 1)
	if err != nil {
		return "", err
	}
	go func() {
		defer proxy.Close()
		setAt := func(at time.Time, fault chaos.Fault) {
			if sleep(ctx, time.Until(at)) {
				proxy.Set(fault)
			}
		}
		slot := (cycle - calmPeriod) / time.Duration(len(faults))
		for at := epoch; ctx.Err() == nil; at = at.Add(calmPeriod) {
			for _, fault := range faults {
				setAt(at.Add(slot/4), fault)
				setAt(at.Add(slot*3/4), chaos.Fault{})
				at = at.Add(slot)
			}
			setAt(at, chaos.Fault{Reconnect: true})
			setAt(at, chaos.Fault{})
		}
	}()
	return proxy.Address(), nil
}

// clientFaults are those of a bad network between users and a server. The partition outlasts their timeouts.
var clientFaults = []chaos.Fault{
	{Resets: 0.05}, {Partition: chaos.Requests | chaos.Replies},
	{Reconnect: true, Delay: 50 * time.Millisecond, Jitter: 40 * time.Millisecond},
}
