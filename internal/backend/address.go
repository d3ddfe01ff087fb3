package backend

import (
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
	"sync/atomic"
)

const lowestPort, portCount = 10_000, 20_000

// Ports are taken in turn, since one that was given out looks free until its server has started.
// The order is random so that other processes seldom try the same one at once.
var (
	portOrder  = sync.OnceValue(func() []int { return rand.Perm(portCount) })
	portsTried atomic.Int64
)

// FreeAddress is one that nothing was listening at a moment ago, and that this process has not lately been given.
// Its port is below those that systems hand out by themselves, so no other connection takes it meanwhile.
func FreeAddress() (address string, err error) {
	const tries = 100
	for range tries {
		port := lowestPort + portOrder()[portsTried.Add(1)%portCount]
		var listener net.Listener
		if listener, err = net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			return listener.Addr().String(), listener.Close()
		}
	}
	return "", err
}
