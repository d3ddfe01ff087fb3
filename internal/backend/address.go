package backend

import (
	"fmt"
	"math/rand/v2"
	"net"
	"time"
)

const (
	lowestPort, portCount = 10_000, 20_000
	claimLasts            = 10 * time.Minute // as long as go test lets a package run
)

// FreeAddress is one that nothing was listening at a moment ago, and that no running process has lately been given.
// Its port is below those that systems hand out by themselves, so no other connection takes it meanwhile.
func FreeAddress() (address string, err error) {
	const tries = 100
	for range tries {
		address = fmt.Sprint("127.0.0.1:", lowestPort+rand.N(portCount))
		err = claim(address)
		if err == nil {
			return address, nil
		}
	}
	return "", err
}

// claim holds the UDP port of the same number as a lock among processes, since
// a TCP port that was given out looks free until its server has started.
func claim(address string) error {
	lock, err := net.ListenPacket("udp", address)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		lock.Close()
		return err
	}
	time.AfterFunc(claimLasts, func() { lock.Close() })
	return listener.Close()
}
