//go:build linux

package main

import (
	"context"
	"time"

	"github.com/brunt-dev/brunt/internal/chaos"
)

// cycle is how often the faults repeat, so that every period has the same ones.
const cycle = time.Minute

// troubled starts a proxy, which until ctx ends has each fault for its share of a cycle, and a calm spell after each.
func troubled(ctx context.Context, to string, readsHTTP bool, faults ...chaos.Fault) (address string, err error) {
	proxy, err := chaos.Start(chaos.Route{Listen: "127.0.0.1:0", To: to, HTTP: readsHTTP}, 1)
	if err != nil {
		return "", err
	}
	go func() {
		defer proxy.Close()
		share := cycle / time.Duration(len(faults))
		for i := 0; pause(ctx, share*2/3); i++ {
			proxy.Set(faults[i%len(faults)])
			pause(ctx, share/3)
			proxy.Set(chaos.Fault{})
		}
	}()
	return proxy.Address(), nil
}

// clientFaults are those of a bad network between users and a server. The partition outlasts their timeouts.
var clientFaults = []chaos.Fault{{Resets: 0.05}, {Partition: chaos.Requests | chaos.Replies}, {Reconnect: true, Delay: 50 * time.Millisecond, Jitter: 40 * time.Millisecond}}
