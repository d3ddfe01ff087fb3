package socket

import (
	"bytes"
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"time"
)

// connectOn returns the two ends of a connection, which last as long as the test.
func connectOn(t *testing.T, n Network) (near, far *Conn) {
	l, err := n.Listen("127.0.0.1:0", false)
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	near, err = n.Dial(t.Context(), l.Address, time.Minute, 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { near.Close() })
	far, err = l.Accept()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { far.Close() })
	return near, far
}

// bothWays gives a test the two ends of a connection, on each kind of Network.
func bothWays(t *testing.T, test func(t *testing.T, near, far *Conn)) {
	for name, n := range map[string]Network{"native": {}, "portable": {Portable: true}} {
		t.Run(name, func(t *testing.T) {
			near, far := connectOn(t, n)
			test(t, near, far)
		})
	}
}

func TestAllBytesArriveBeforeTheEnd(t *testing.T) {
	bothWays(t, func(t *testing.T, near, far *Conn) {
		sent := bytes.Repeat([]byte("0123456"), 3<<20)
		go func() {
			near.Write(sent)
			near.CloseWrite()
		}()
		if got, err := io.ReadAll(far); err != nil || !bytes.Equal(got, sent) {
			t.Errorf("%d of %d bytes: %v", len(got), len(sent), err)
		}
	})
}

func TestDeadlinesCanBeMovedAndLifted(t *testing.T) {
	bothWays(t, func(t *testing.T, near, far *Conn) {
		const later = 30 * time.Millisecond
		began := time.Now()
		far.SetReadDeadline(began.Add(time.Millisecond))
		far.SetReadDeadline(began.Add(later))
		if _, err := far.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) || time.Since(began) < later {
			t.Errorf("after %v: %v", time.Since(began), err)
		}
		far.SetReadDeadline(time.Time{})
		near.Write([]byte("a"))
		if n, err := far.Read(make([]byte, 1)); n != 1 {
			t.Error(err)
		}
		near.SetWriteDeadline(time.Now().Add(later))
		if _, err := near.Write(make([]byte, 64<<20)); !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Error(err)
		}
	})
}

type bell chan bool

func (b bell) Wake()   { b <- true }
func (b bell) HungUp() { b <- true }

func TestParkingAndWatching(t *testing.T) {
	bothWays(t, func(t *testing.T, near, far *Conn) {
		woken, told, buffer := make(bell, 1), make(bell, 1), make([]byte, 8)
		far.Watch(told)
		far.SetNoWait(true)
		if _, err := far.Read(buffer); err != ErrWouldBlock || !far.Park(woken, time.Time{}) {
			t.Fatal(err)
		}
		near.Write([]byte("a"))
		<-woken
		if far.Park(woken, time.Time{}) || len(told) > 0 {
			t.Fatal("it parked with a byte to read, or took that for a close")
		} else if n, err := far.Read(buffer); n != 1 {
			t.Fatal(err)
		}
		near.Reset()
		<-told
		if _, err := far.Read(buffer); err == nil || err == io.EOF || err == ErrWouldBlock {
			t.Errorf("a reset reads as %v", err)
		} else if _, err := near.Read(buffer); !errors.Is(err, net.ErrClosed) {
			t.Errorf("a closed connection reads as %v", err)
		}
	})
}

type closer struct {
	conn *Conn
	done bell
}

func (c closer) HungUp() {
	c.conn.Close()
	c.done <- true
}

// So may a goroutine that holds a lock which the watcher needs.
func TestAWatcherMayCloseItsConnection(t *testing.T) {
	bothWays(t, func(t *testing.T, near, far *Conn) {
		c := closer{far, make(bell, 2)}
		far.Watch(c)
		near.Close()
		<-c.done
		if _, err := far.Read(make([]byte, 1)); !errors.Is(err, net.ErrClosed) {
			t.Error(err)
		}
	})
}
