//go:build linux

package hub

import (
	"fmt"
	"net/http/httptest"
	"os"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/brunt-dev/brunt/internal/backend"
	"github.com/brunt-dev/brunt/kit/probe"
)

// The tests of this file count what the whole process holds, so they are not parallel.

type footprint struct{ goroutines, descriptors, heap int }

func measure() footprint {
	runtime.GC()
	runtime.GC() // which empties the pools
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	open, _ := os.ReadDir("/proc/self/fd")
	return footprint{runtime.NumGoroutine(), len(open), int(memory.HeapAlloc)}
}

// storm has connections end in every way, while strays send to those that have closed.
func (r *rig) storm(count int) {
	var all sync.WaitGroup
	for worker := range 8 {
		all.Go(func() {
			for i := range count / 8 {
				c, name := r.dial(), fmt.Sprint(worker, "-", i)
				c.write(fmt.Sprintf(handshake, name, ""))
				if i%7 > 0 {
					c.response()
					c.say(name)
					if heard := c.hear(); heard != name {
						r.Errorf("%s got %q", name, heard)
					}
				}
				c.write([]string{"", closeFrame(1000, ""), masked(0x01, strings.Repeat("x", 5000)), "junk", "\x81"}[i%5])
				if i%2 == 0 {
					c.tcp.SetLinger(0)
				}
				c.tcp.Close()
			}
		})
	}
	all.Wait()
}

func TestStormsLeaveNothingAndCrossNoBytes(t *testing.T) {
	for path, count := range map[string]int{"poller": 5000, "portable": 2000, "tls": 400, "portable tls": 200} {
		t.Run(path, func(t *testing.T) {
			r := &rig{T: t, path: path}
			r.start(options{
				OnOpen: func(c *conn) { c.Join(c.Data) },
				OnMessage: func(c *conn, kind Kind, data []byte) {
					r.Publish(c.Data, kind, data)
					go func() {
						for range 20 {
							c.Send(kind, []byte(c.Data))
							runtime.Gosched()
						}
					}()
				},
				OnClose: func(c *conn, _ Closure) {
					for range 5 { // by when its descriptor is another's
						runtime.Gosched()
						c.Send(Text, []byte("for the last owner"))
					}
				},
			})
			before := measure()
			r.storm(count)
			var after footprint
			defer func() { t.Logf("%+v, then %+v", before, after) }()
			backend.Eventually(t, "all returned to the baseline", func() bool {
				after = measure()
				// The slack is for the runtime's records of goroutines and sockets, which it never frees.
				return after.goroutines <= before.goroutines && after.descriptors <= before.descriptors &&
					after.heap < before.heap+400<<10 && r.Stats().Conns == 0
			})
		})
	}
}

func TestAnIdleConnectionHoldsNoGoroutineOrBuffer(t *testing.T) {
	const count = 1000
	r := &rig{T: t, path: "poller"}
	r.start(options{OnMessage: echo})
	before := measure()
	for range count {
		c := r.dial()
		defer c.tcp.Close()
		c.write(fmt.Sprintf(handshake, "", ""))
		c.response()
		c.write(masked(0x01, strings.Repeat("x", 40_000)) + masked(0x80, ""))
		c.hear()
	}
	// What is left includes the clients' own sockets, at about 400 bytes each.
	backend.Eventually(t, "all were idle", func() bool {
		after := measure()
		return after.goroutines <= before.goroutines && after.heap-before.heap < count*1200 && r.Stats().Buffered == 0
	})
}

func TestAHubGivesBackItsOwn(t *testing.T) {
	before := measure()
	t.Run("", func(t *testing.T) {
		r := &rig{T: t, path: "poller"}
		r.start(options{Name: "sockets"})
		r.pair("")
		if page := probeState(); !strings.Contains(page, `"sockets":{"state":"serving","calls":1`) || !strings.Contains(page, `"connections":1`) {
			t.Error(page)
		}
	})
	backend.Eventually(t, "it had stopped", func() bool {
		after := measure()
		return after.goroutines <= before.goroutines && after.descriptors <= before.descriptors &&
			!strings.Contains(probeState(), "sockets")
	})
}

func probeState() string {
	page, request := httptest.NewRecorder(), httptest.NewRequest("GET", "http://127.0.0.1/debug/brunt/state", nil)
	request.RemoteAddr = "127.0.0.1:1"
	probe.Handler(probe.Options{}).ServeHTTP(page, request)
	return page.Body.String()
}
