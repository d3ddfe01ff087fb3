//go:build linux

package main

import (
	"bufio"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	xhttp2 "golang.org/x/net/http2"

	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/wire/http2"
	"github.com/brunt-dev/brunt/test/rig"
)

// gatewayMemory measures the RSS of the gateway and nginx for idle connections, and the gateway's for a slow reader.
func (b *bench) gatewayMemory() error {
	kinds := []idleConnections{
		{name: "HTTP/1.1", concurrency: 1},
		{name: "HTTP/1.1", concurrency: 1000},
		{name: "HTTP/1.1 over TLS", tls: true, concurrency: 100},
		{name: "h2c", http2: true, concurrency: 100},
		{name: "HTTP/2 over TLS", tls: true, http2: true, concurrency: 100},
	}
	fmt.Printf("| Proxy | %d connections | RSS before | RSS after | For each |\n|---|---|--:|--:|--:|\n", largeCount)
	for _, kind := range kinds {
		comparison := proxyComparison{
			setup:   proxySetup{tls: kind.tls, h2c: kind.http2 && !kind.tls},
			proxies: b.withPeers(nginx),
		}
		err := b.withProxies(comparison, func(proxies []runningProxy) error {
			for _, p := range proxies {
				if err := kind.measure(p); err != nil {
					return fmt.Errorf("%s: %w", p.name, err)
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return b.withProxies(proxyComparison{proxies: b.withPeers()}, func(proxies []runningProxy) error {
		return readSlowly(proxies[0])
	})
}

// idleConnections describes the connections of one measurement.
type idleConnections struct {
	name        string
	tls, http2  bool
	concurrency int // how many make their first request at the same time
}

func (kind idleConnections) dial(p runningProxy) (net.Conn, error) {
	_, address, _ := strings.Cut(p.origin, "://")
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return nil, err
	}
	if kind.tls {
		protocol := "http/1.1"
		if kind.http2 {
			protocol = "h2"
		}
		conn = tls.Client(conn, &tls.Config{
			InsecureSkipVerify: true,
			NextProtos:         []string{protocol},
			// The cheapest key exchange keeps the benchmark short.
			CurvePreferences: []tls.CurveID{tls.X25519},
		})
	}
	if kind.http2 {
		_, err = conn.Write(http2.Append([]byte(http2.Preface), http2.Settings, 0, 0, nil))
	}
	return conn, err
}

// request has each connection make its first request, or its second.
func (kind idleConnections) request(conns []net.Conn, isFirst bool) error {
	if !kind.http2 {
		return requestHTTP1(conns)
	}
	streamID := uint32(3)
	if isFirst {
		streamID = 1
	}
	var block []byte
	block = http2.AppendField(block, ":method", "GET")
	block = http2.AppendField(block, ":scheme", "http")
	block = http2.AppendField(block, ":authority", "bench")
	block = http2.AppendField(block, ":path", "/small")
	for _, conn := range conns {
		conn.SetDeadline(time.Now().Add(10 * time.Second))
		conn.Write(http2.AppendHeaders(nil, streamID, block, http2.EndStream))
	}
	for _, conn := range conns {
		if err := awaitBody(conn); err != nil {
			return err
		}
	}
	return nil
}

// awaitBody reads HTTP/2 up to the end of a response's body, and acknowledges any settings.
func awaitBody(conn net.Conn) error {
	framer := xhttp2.NewFramer(conn, conn)
	for {
		frame, err := framer.ReadFrame()
		if err != nil {
			return err
		}
		switch frame := frame.(type) {
		case *xhttp2.SettingsFrame:
			if !frame.IsAck() {
				framer.WriteSettingsAck()
			}
		case *xhttp2.DataFrame:
			if frame.StreamEnded() {
				return nil
			}
		}
	}
}

// measure has each connection make one request, and shows at the end that all are still served.
func (kind idleConnections) measure(p runningProxy) error {
	const settle = 5 * time.Second
	var conns []net.Conn
	defer func() {
		for _, conn := range conns {
			conn.Close()
		}
	}()
	before := rig.Resident(p.pid)
	for len(conns) < largeCount {
		for range kind.concurrency {
			conn, err := kind.dial(p)
			if err != nil {
				return err
			}
			conns = append(conns, conn)
		}
		if err := kind.request(conns[len(conns)-kind.concurrency:], true); err != nil {
			return err
		}
	}
	time.Sleep(settle)
	after := rig.Resident(p.pid)
	fmt.Printf("| %s | %s, %d at a time | %s | %s | %.2f KiB |\n", p.name, kind.name, kind.concurrency,
		stats.FormatBytes(before), stats.FormatBytes(after), (after-before)/largeCount/1024)
	for batch := range slices.Chunk(conns, 100) {
		if err := kind.request(batch, false); err != nil {
			return err
		}
	}
	return nil
}

func requestHTTP1(conns []net.Conn) error {
	for _, conn := range conns {
		conn.SetDeadline(time.Now().Add(10 * time.Second))
		io.WriteString(conn, "GET /small HTTP/1.1\r\nHost: bench\r\n\r\n")
	}
	for _, conn := range conns {
		response, err := http.ReadResponse(bufio.NewReader(conn), nil)
		if err != nil {
			return err
		}
		response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return fmt.Errorf("status %d", response.StatusCode)
		}
	}
	return nil
}

func readSlowly(p runningProxy) error {
	const step, pause = 1 << 20, 20 * time.Millisecond
	before := rig.Resident(p.pid)
	response, err := http.Get(p.origin + "/gibibyte")
	if err != nil {
		return err
	}
	defer response.Body.Close()
	var during []float64
	for range 1 << 30 / step {
		if _, err := io.CopyN(io.Discard, response.Body, step); err != nil {
			return err
		}
		during = append(during, rig.Resident(p.pid))
		time.Sleep(pause)
	}
	fmt.Printf("\n1 GiB to a reader that takes 1 MiB every %s: RSS was %s before, %s after the first MiB, and at most %s.\n",
		pause,
		stats.FormatBytes(before), stats.FormatBytes(during[0]), stats.FormatBytes(slices.Max(during)))
	return nil
}
