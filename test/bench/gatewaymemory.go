//go:build linux

package main

import (
	"bufio"
	"cmp"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	peer "golang.org/x/net/http2"

	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/wire/http2"
	"github.com/brunt-dev/brunt/test/rig"
)

func (b *bench) gatewayMemory() error {
	fmt.Printf("| Proxy | %d connections | RSS before | RSS after | For each |\n|---|---|--:|--:|--:|\n", crowdSize)
	for _, crowd := range []idleConnections{
		{"HTTP/1.1", setup{}, 1},
		{"HTTP/1.1", setup{}, 1000},
		{"HTTP/1.1 over TLS", setup{tls: true}, 100},
		{"h2c", setup{h2c: true}, 100},
		{"HTTP/2 over TLS", setup{tls: true, h2c: true}, 100},
	} {
		served := crowd.setup
		served.h2c = served.h2c && !served.tls
		if err := b.hold(proxyComparison{setup: served, proxies: b.withPeers(nginx)}, func(all []running) error {
			for _, r := range all {
				if err := crowd.holdIdle(r); err != nil {
					return fmt.Errorf("%s: %w", r.name, err)
				}
			}
			return nil
		}); err != nil {
			return err
		}
	}
	return b.hold(proxyComparison{proxies: b.withPeers()}, func(all []running) error { return readSlowly(all[0]) })
}

// idleConnections is connections of one kind, which make their requests so many at once. With both tls and h2c, they
// speak HTTP/2 over TLS.
type idleConnections struct {
	name string
	setup
	atOnce int
}

func (crowd idleConnections) dial(r running) (net.Conn, error) {
	_, address, _ := strings.Cut(r.origin, "://")
	c, err := net.Dial("tcp", address)
	if err != nil {
		return nil, err
	}
	if crowd.tls {
		// The cheapest key exchange keeps the benchmark short.
		protocols, curves := []string{cmp.Or(choose(crowd.h2c, "h2"), "http/1.1")}, []tls.CurveID{tls.X25519}
		c = tls.Client(c, &tls.Config{InsecureSkipVerify: true, NextProtos: protocols, CurvePreferences: curves})
	}
	if crowd.h2c {
		_, err = c.Write(http2.Append([]byte(http2.Preface), http2.Settings, 0, 0, nil))
	}
	return c, err
}

// ask has each connection make its first request, or its second.
func (crowd idleConnections) ask(conns []net.Conn, isFirst bool) error {
	if !crowd.h2c {
		return askAll(conns)
	}
	id := uint32(3)
	if isFirst {
		id = 1
	}
	var block []byte
	for _, f := range [][2]string{
		{":method", "GET"}, {":scheme", "http"}, {":authority", "bench"}, {":path", "/small"},
	} {
		block = http2.AppendField(block, f[0], f[1])
	}
	for _, c := range conns {
		c.SetDeadline(time.Now().Add(10 * time.Second))
		c.Write(http2.AppendHeaders(nil, id, block, http2.EndStream))
	}
	for _, c := range conns {
		if err := awaitBody(c); err != nil {
			return err
		}
	}
	return nil
}

// awaitBody reads HTTP/2 up to the end of a response's body, and acknowledges any settings.
func awaitBody(c net.Conn) error {
	framer := peer.NewFramer(c, c)
	for {
		frame, err := framer.ReadFrame()
		if err != nil {
			return err
		}
		switch frame := frame.(type) {
		case *peer.SettingsFrame:
			if !frame.IsAck() {
				framer.WriteSettingsAck()
			}
		case *peer.DataFrame:
			if frame.StreamEnded() {
				return nil
			}
		}
	}
}

// holdIdle has each connection make one request, and shows at the end that all are still served.
func (crowd idleConnections) holdIdle(r running) error {
	const settle = 5 * time.Second
	var conns []net.Conn
	defer func() {
		for _, c := range conns {
			c.Close()
		}
	}()
	before := rig.Resident(r.pid)
	for len(conns) < crowdSize {
		for range crowd.atOnce {
			c, err := crowd.dial(r)
			if err != nil {
				return err
			}
			conns = append(conns, c)
		}
		if err := crowd.ask(conns[len(conns)-crowd.atOnce:], true); err != nil {
			return err
		}
	}
	time.Sleep(settle)
	after := rig.Resident(r.pid)
	fmt.Printf("| %s | %s, %d at a time | %s | %s | %.2f KiB |\n", r.name, crowd.name, crowd.atOnce,
		stats.FormatBytes(before), stats.FormatBytes(after), (after-before)/crowdSize/1024)
	for some := range slices.Chunk(conns, 100) {
		if err := crowd.ask(some, false); err != nil {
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
		}
		reply.Body.Close()
		if reply.StatusCode != http.StatusOK {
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
