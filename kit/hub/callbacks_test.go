package hub

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func TestOneConnectionsCallbacksKeepTheirOrder(t *testing.T) {
	const clients, messages = 20, 500
	onEachPath(t, func(r *rig) {
		ends := make(chan string, clients)
		// Data is written with no lock, so the race detector sees any overlap.
		r.start(options{
			OnOpen: func(c *conn) { c.Data = "0" },
			OnMessage: func(c *conn, _ Kind, data []byte) {
				if before, after, _ := strings.Cut(string(data), " "); before == c.Data {
					runtime.Gosched()
					c.Data = strings.TrimSpace(after)
				}
			},
			OnClose: func(c *conn, _ Closure) { ends <- c.Data },
		})
		for range clients {
			c := r.connect("")
			go func() {
				for i := range messages {
					c.say(fmt.Sprint(i, i+1, strings.Repeat(" ", i*7%900)))
				}
				c.write(closeFrame(1000, ""))
			}()
		}
		for range clients {
			if got := next(r.T, ends); got != fmt.Sprint(messages) {
				r.Errorf("the order broke after %s", got)
			}
		}
	})
}

func TestBlockedCallbacksStallNobodyUpToTheCap(t *testing.T) {
	const limit = 40
	onEachPath(t, func(r *rig) {
		entered, release := make(chan struct{}, limit+1), make(chan struct{})
		r.start(options{MaxCallbacks: limit, OnMessage: func(c *conn, kind Kind, data []byte) {
			if string(data) == "block" {
				entered <- struct{}{}
				<-release
			}
			c.Send(kind, data)
		}})
		free, _ := r.pair("")
		var blocked []*client
		for range limit {
			c, _ := r.pair("")
			blocked = append(blocked, c)
		}
		for _, c := range blocked {
			free.say("served")
			free.expect("served")
			c.say("block")
			next(r.T, entered)
		}
		free.say("waits")
		r.until("reading paused", func(s Stats) bool { return s.Paused && s.Callbacks == limit })
		r.Broadcast(Text, []byte("writing goes on"))
		if r.report().State != "paused" {
			r.Error(r.report())
		}
		free.expect("writing goes on")
		close(release)
		free.expect("waits")
		for _, c := range blocked {
			c.expect("writing goes on", "block")
		}
	})
}

func TestACallbackThatSpinsStallsNobody(t *testing.T) {
	onEachPath(t, func(r *rig) {
		var spinning, stop atomic.Bool
		defer stop.Store(true)
		r.start(options{OnMessage: func(c *conn, kind Kind, data []byte) {
			for c.Data == "spinner" && !stop.Load() {
				spinning.Store(true)
			}
			c.Send(kind, data)
		}})
		spinner, _ := r.pair("spinner")
		other, _ := r.pair("")
		spinner.say("")
		r.until("it spun", func(Stats) bool { return spinning.Load() })
		other.say("served")
		other.expect("served")
	})
}

func TestAPanicClosesOnlyItsOwnConnection(t *testing.T) {
	onEachPath(t, func(r *rig) {
		failIn := func(c *conn, callback string) {
			if c.Data == callback {
				panic("in " + callback)
			} else if c.Data == callback+"-exit" {
				runtime.Goexit()
			}
		}
		r.start(options{
			MaxCallbacks: 1,
			OnOpen:       func(c *conn) { c.Join("room"); failIn(c, "open") },
			OnMessage:    func(c *conn, kind Kind, data []byte) { failIn(c, "message"); c.Send(kind, data) },
			OnClose:      func(c *conn, how Closure) { r.closures <- how; failIn(c, "close") },
		})
		bystander := r.connect("")
		for _, name := range []string{"open", "open-exit", "message", "message-exit", "close", "close-exit"} {
			c, want := r.connect(name), Closure{Code: InternalError, Err: ErrPanic}
			c.write(masked(0x81, "a") + masked(0x81, "b") + closeFrame(1000, ""))
			if strings.HasPrefix(name, "close") {
				c.expect("a", "b")
				want = Closure{Code: Normal}
			}
			c.expect(fmt.Sprint("close ", want.Code), "end")
			c.Close()
			if next(r.T, r.closures) != want {
				r.Error(name)
			}
			bystander.say("still here")
			bystander.expect("still here")
		}
		r.until("each was counted", func(s Stats) bool { return s.Panics == 6 && s.Conns == 1 })
	})
}

func TestHeartbeatsFindOnlyTheDead(t *testing.T) {
	onEachPath(t, func(r *rig) {
		release := make(chan struct{})
		r.start(options{
			OnMessage: func(c *conn, kind Kind, data []byte) { <-release; c.Send(kind, data) },
			Heartbeat: 1000 * time.Hour, Timeout: 9000 * time.Hour,
		})
		ring := func(c *conn) { // as if a whole heartbeat had passed
			r.until("it was idle", func(Stats) bool { c.mu.Lock(); defer c.mu.Unlock(); return !c.scheduled || c.Data == "busy" })
			c.mu.Lock()
			c.heard -= uint32(r.options.Heartbeat / r.wheel.tick)
			r.wheel.clear(&c.timer)
			c.mu.Unlock()
			c.expire()
		}
		alive, aliveConn := r.pair("")
		for range 3 {
			ring(aliveConn)
			alive.expect("ping ")
			alive.write(masked(0x8a, "") + masked(0x89, "read"))
			alive.expect("pong read")
			r.wheel.mu.Lock()
			if next := time.Duration(aliveConn.timer.due-r.wheel.now()) * r.wheel.tick; next > r.options.Heartbeat+
				time.Second {
				r.Errorf("the next ping is in %s", next)
			}
			r.wheel.mu.Unlock()
		}
		busy, busyConn := r.pair("busy")
		busy.say("slow")
		r.until("its callback ran", func(s Stats) bool { return s.MessagesIn == 1 })
		ring(busyConn)
		busy.expect("ping ")
		busy.write(masked(0x8a, ""))
		r.until("its pong waited to be read", func(Stats) bool { busyConn.mu.Lock(); defer busyConn.mu.Unlock(); return busyConn.readable })
		ring(busyConn)
		ring(busyConn)
		close(release)
		busy.expect("slow")

		ring(aliveConn)
		alive.expect("ping ")
		ring(aliveConn)
		alive.expect("end")
	})
}

func TestASilentPeerIsDroppedInRealTime(t *testing.T) {
	onEachPath(t, func(r *rig) {
		r.start(options{Heartbeat: 200 * time.Millisecond, Timeout: 50 * time.Millisecond})
		c := r.dial()
		defer c.tcp.Close()
		c.write(fmt.Sprintf(handshake, "", ""))
		if how := next(r.T, r.closures); how != (Closure{Code: Abnormal, Err: ErrSilent}) || r.Stats().Silent != 1 {
			r.Errorf("%+v", how)
		}
	})
}

func TestADeadPeerIsFoundWhileItsCallbackWaitsForIt(t *testing.T) {
	onEachPath(t, func(r *rig) {
		r.start(options{Heartbeat: 500 * time.Millisecond, Timeout: 100 * time.Millisecond, OnOpen: func(c *conn) {
			for c.Queued() > 100_000 || c.Send(Binary, make([]byte, 100_000)) == nil {
				time.Sleep(time.Millisecond)
			}
		}})
		c := r.dial()
		defer c.tcp.Close()
		c.write(fmt.Sprintf(handshake, "", "") + masked(0x81, "never read"))
		if how := next(r.T, r.closures); how.Err != ErrSilent {
			r.Errorf("%+v", how)
		}
	})
}

func TestShutdownIsSpreadAndServesMeanwhile(t *testing.T) {
	onEachPath(t, func(r *rig) {
		r.start(options{OnMessage: echo})
		first, _ := r.pair("")
		last, _ := r.pair("")
		ctx, cancel := context.WithCancel(context.Background())
		done := make(chan error)
		go func() { done <- r.Shutdown(ctx, time.Hour) }()
		first.expect("close 1001")
		first.write(closeFrame(1001, ""))
		first.expect("end")
		last.say("not yet")
		last.expect("not yet")
		if _, response := r.ask(fmt.Sprintf(handshake, "", "")); response.StatusCode != 503 || response.Header.Get("Retry-After") == "" {
			r.Error(response.Status)
		}
		cancel()
		if next(r.T, done) != context.Canceled {
			r.Error("it did not say that it was cut short")
		}
		for range 2 {
			if how := next(r.T, r.closures); how.Code != GoingAway {
				r.Errorf("%+v", how)
			}
		}
	})
}

func TestShutdownWaitsForEachOnClose(t *testing.T) {
	const clients, spread = 10, 200 * time.Millisecond
	onEachPath(t, func(r *rig) {
		r.start(options{MaxConns: clients})
		for range clients {
			c, _ := r.pair("")
			go func() {
				if c.hear() == "close 1001" {
					c.write(closeFrame(1001, ""))
				}
			}()
		}
		if _, response := r.ask(fmt.Sprintf(handshake, "", "")); response.StatusCode != 503 || r.report().Refused != 1 ||
			r.report().State != "full" {
			r.Error(response.Status, r.report())
		}
		began := time.Now()
		if err := r.Shutdown(context.Background(), spread); err != nil || len(r.closures) != clients ||
			time.Since(began) < spread*(clients-1)/clients {
			r.Errorf("%v, with %d closed after %s", err, len(r.closures), time.Since(began))
		}
	})
}
