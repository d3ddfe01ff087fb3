//go:build linux

package main

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/brunt-dev/brunt/bench/rig"
	"github.com/brunt-dev/brunt/internal/stats"
)

func (b *bench) gatewayMemory() error {
	fmt.Printf("| Proxy | %d connections asked | RSS before | RSS after | For each |\n|---|---|--:|--:|--:|\n", crowdSize)
	for _, atOnce := range []int{1, 1000} {
		if err := b.hold(contest{proxies: b.withPeers(nginx)}, func(all []running) error {
			for _, r := range all {
				if err := holdIdle(r, atOnce); err != nil {
					return fmt.Errorf("%s: %w", r.name, err)
				}
			}
			return nil
		}); err != nil {
			return err
		}
	}
	return b.hold(contest{proxies: b.withPeers()}, func(all []running) error { return readSlowly(all[0]) })
}

// holdIdle has each connection make one request, and shows at the end that all are still served.
func holdIdle(r running, atOnce int) error {
	const settle = 5 * time.Second
	var conns []net.Conn
	defer func() {
		for _, c := range conns {
			c.Close()
		}
	}()
	before := rig.Resident(r.pid)
	for len(conns) < crowdSize {
		for range atOnce {
			c, err := net.Dial("tcp", strings.TrimPrefix(r.origin, "http://"))
			if err != nil {
				return err
			}
			conns = append(conns, c)
		}
		if err := askAll(conns[len(conns)-atOnce:]); err != nil {
			return err
		}
	}
	time.Sleep(settle)
	after := rig.Resident(r.pid)
	fmt.Printf("| %s | %d at a time | %s | %s | %.2f KiB |\n", r.name, atOnce, stats.FormatBytes(before), stats.FormatBytes(after), (after-before)/crowdSize/1024)
	for some := range slices.Chunk(conns, 100) {
		if err := askAll(some); err != nil {
			return err
		}
	}
	return nil
}

func askAll(conns []net.Conn) error {
	for _, c := range conns {
		c.SetDeadline(time.Now().Add(10 * time.Second))
		io.WriteString(c, "GET /small HTTP/1.1\r\nHost: bench\r\n\r\n")
	}
	for _, c := range conns {
		reply, err := http.ReadResponse(bufio.NewReader(c), nil)
		if err != nil {
			return err
		} else if reply.Body.Close(); reply.StatusCode != http.StatusOK {
			return fmt.Errorf("status %d", reply.StatusCode)
		}
	}
	return nil
}

func readSlowly(r running) error {
	const step, pause = 1 << 20, 20 * time.Millisecond
	before := rig.Resident(r.pid)
	reply, err := http.Get(r.origin + "/gibibyte")
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	var during []float64
	for range 1 << 30 / step {
		if _, err := io.CopyN(io.Discard, reply.Body, step); err != nil {
			return err
		}
		during = append(during, rig.Resident(r.pid))
		time.Sleep(pause)
	}
	fmt.Printf("\n1 GiB to a reader that takes 1 MiB every %s: RSS was %s before, %s after the first MiB, and at most %s.\n", pause,
		stats.FormatBytes(before), stats.FormatBytes(during[0]), stats.FormatBytes(slices.Max(during)))
	return nil
}
