// Package brunthook is what the patched standard library calls in a service that `brunt --build` compiled.
// The build adds it to GOROOT through an overlay, with the import path "brunthook".
//
// It writes events to the execution trace, which gives each one its goroutine, time and stack. The trace is
// stored, so no literal, parameter, key or body may reach an event. Fields are separated by tabs:
//
//	brunt.request   METHOD ROUTE
//	brunt.response  STATUS, ROUTE (empty unless a ServeMux gave a better name)
//	brunt.call      KIND, ADDRESS, POOL, CONN, COUNT, STATEMENT
//	brunt.return    an HTTP status, or "error"
//	brunt.acquire   POOL, CONN
//	brunt.release   POOL, CONN
//	brunt.dial      ADDRESS
//
// Outside a trace, it only counts the connections that are in use, and follows the framing of database
// protocols so that it knows where messages start and what the prepared statements are.
//
// Package net imports it, so it must not import net. It keeps to the language and library of Go 1.21.
package brunthook

import (
	"context"
	"runtime/trace"
	"strconv"
	"strings"
	"sync/atomic"
)

const (
	maxMessageBytes = 999
	maxAddressBytes = 200
)

var (
	traces      atomic.Int32 // how many traces the probe is serving
	connections atomic.Int64 // the last number given to one

	// write is replaced by tests.
	write = trace.Log
)

// Enable switches events on until the returned function is called. Calls may overlap.
func Enable() (disable func()) {
	traces.Add(1)
	return func() { traces.Add(-1) }
}

// On reports whether events are being written.
func On() bool { return traces.Load() > 0 }

func log(category, message string) {
	write(context.Background(), category, clip(message, maxMessageBytes))
}

// call is the message of a brunt.call event. A zero count is unknown.
type call struct {
	kind, address, pool, conn string
	count                     int
	statement                 string
}

func (c call) log() {
	count := ""
	if c.count > 0 {
		count = strconv.Itoa(c.count)
	}
	log("brunt.call", c.kind+"\t"+c.address+"\t"+c.pool+"\t"+c.conn+"\t"+count+"\t"+c.statement)
}

func nextConnection() string { return strconv.FormatInt(connections.Add(1), 10) }

// clip cuts text to at most limit bytes, between characters.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "")
}

// cleanField makes text valid UTF-8 of at most limit bytes, with no tab or other control character.
func cleanField(text string, limit int) string { return clip(strings.Map(controlToSpace, text), limit) }

func cleanAddress(address string) string { return cleanField(address, maxAddressBytes) }

func controlToSpace(r rune) rune { return max(r, ' ') }
