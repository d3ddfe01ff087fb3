package hub

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
)

func TestRoomsFollowAModel(t *testing.T) {
	onEachPath(t, func(r *rig) {
		r.start(options{})
		var clients []*client
		var conns []*conn
		for range 12 {
			client, c := r.pair("")
			clients, conns = append(clients, client), append(conns, c)
		}
		random, in, want := rand.New(rand.NewPCG(3, 3)), map[[2]int]bool{}, make([][]string, len(conns))
		for step := range 3000 {
			who, room, text := random.IntN(len(conns)), random.IntN(4), fmt.Sprint(step)
			name, gets := fmt.Sprint(room), func(int) bool { return false }
			switch random.IntN(6) {
			case 0:
				in[[2]int{who, room}] = conns[who].Join(name) == nil
			case 1:
				conns[who].Leave(name)
				delete(in, [2]int{who, room})
			case 2:
				r.Publish(name, Text, []byte(text))
				gets = func(i int) bool { return in[[2]int{i, room}] }
			case 3:
				conns[who].PublishToOthers(name, Text, []byte(text))
				gets = func(i int) bool { return in[[2]int{i, room}] && i != who }
			case 4:
				conns[who].Send(Text, []byte(text))
				gets = func(i int) bool { return i == who }
			case 5:
				r.Broadcast(Text, []byte(text))
				gets = func(int) bool { return true }
			}
			for i, c := range conns {
				if gets(i) {
					want[i] = append(want[i], text)
				} else if slices.Contains(r.Members(name), c) != in[[2]int{i, room}] {
					r.Fatalf("at step %d, the members of %s are wrong", step, name)
				}
			}
		}
		r.Broadcast(Text, []byte("over"))
		for i, c := range clients {
			c.expect(append(want[i], "over")...)
		}
	})
}

func TestAllSeeARoomInOneOrder(t *testing.T) {
	const publishers, each = 4, 2000
	onEachPath(t, func(r *rig) {
		r.start(options{})
		var clients []*client
		for range 5 {
			client, c := r.pair("")
			c.Join("room")
			clients = append(clients, client)
		}
		_, restless := r.pair("")
		var all sync.WaitGroup
		for p := range publishers {
			all.Go(func() {
				for i := range each {
					restless.Join("room")
					r.Publish("room", Text, fmt.Append(nil, p, i))
					restless.Leave("room")
				}
			})
		}
		all.Wait()
		for range publishers * each {
			heard := clients[0].hear()
			for _, c := range clients[1:] {
				c.expect(heard)
			}
		}
	})
}

func TestWhatCannotBeSent(t *testing.T) {
	onEachPath(t, func(r *rig) {
		r.start(options{MaxQueue: 1000})
		client, c := r.pair("")
		got := []error{
			c.Send(Text, []byte("\xff")), r.Broadcast(Kind(8), nil), r.Publish("none", Binary, make([]byte, 1001)),
			r.Publish("none", Text, nil), c.Send(Binary, make([]byte, 1000)),
		}
		if !slices.Equal(got, []error{ErrInvalid, ErrInvalid, ErrTooLarge, nil, nil}) {
			r.Error(got)
		}
		client.expect(string(make([]byte, 1000)))
		for i := range MaxRooms + 1 {
			if err := c.Join(fmt.Sprint(i)); (err == ErrTooManyRooms) != (i == MaxRooms) || r.Stats().Rooms > MaxRooms {
				r.Fatal(i, err)
			}
		}
	})
}

func numbered(i int) string { return fmt.Sprintf("%-8000d", i) }

// flood sends to all until enough says so, and has the good reader take each message.
func (r *rig) flood(good *client, send func([]byte), enough func(Stats) bool) (sent int) {
	for ; !enough(r.Stats()); sent++ {
		send([]byte(numbered(sent)))
		if r.Stats().Buffered > r.options.MaxBuffered || sent > 100_000 {
			r.Fatalf("after %d: %+v", sent, r.Stats())
		}
		good.expect(numbered(sent))
	}
	return sent
}

func TestASlowReaderIsDropped(t *testing.T) {
	onEachPath(t, func(r *rig) {
		r.start(options{MaxQueue: 200_000})
		_, slow := r.pair("")
		good, _ := r.pair("")
		r.flood(good, func(data []byte) {
			r.Broadcast(Text, data)
			if slow.Queued() > 201_000 {
				r.Fatal(slow.Queued(), " bytes wait")
			}
		}, func(s Stats) bool { return s.Slow > 0 })
		if how := next(r.T, r.closures); how != (Closure{Code: Abnormal, Err: ErrSlow}) ||
			slow.Send(Text, nil) != ErrClosed {
			r.Errorf("%+v", how)
		}
	})
}

func TestASlowReaderLosesItsOldest(t *testing.T) {
	onEachPath(t, func(r *rig) {
		r.start(options{MaxQueue: 200_000, DropOldest: true})
		slow, _ := r.pair("")
		good, _ := r.pair("")
		sent := r.flood(good, func(data []byte) { r.Broadcast(Text, data) }, func(s Stats) bool {
			return s.Discarded > 100
		})
		got := 0
		for last := -1; last < sent-1; got++ {
			heard, number := slow.hear(), -1
			fmt.Sscan(heard, &number)
			if number <= last || heard != numbered(number) {
				r.Fatalf("%.20q after %d", heard, last)
			}
			last = number
		}
		if s := r.Stats(); got+int(s.Discarded) != sent || s.Slow != 0 {
			r.Errorf("%d of %d arrived: %+v", got, sent, s)
		}
	})
}

func TestTheTotalIsKeptAtTheCostOfThoseWhoHoldIt(t *testing.T) {
	onEachPath(t, func(r *rig) {
		for _, dropOldest := range []bool{false, true} {
			r := &rig{T: r.T, path: r.path}
			r.start(options{MaxQueue: 1 << 20, MaxBuffered: 1 << 20, DropOldest: dropOldest})
			good, goodConn := r.pair("")
			conns := []*conn{goodConn}
			for range 4 {
				_, c := r.pair("")
				conns = append(conns, c)
			}
			r.flood(good, func(data []byte) {
				for _, c := range conns {
					c.Send(Text, data)
				}
			}, func(s Stats) bool { return s.Slow == 4 || s.Discarded > 500 })
			if s := r.Stats(); dropOldest != (s.Slow == 0) {
				r.Errorf("%+v", s)
			}
		}
	})
}

func TestHalfSentMessagesCountInTheTotal(t *testing.T) {
	onEachPath(t, func(r *rig) {
		r.start(options{OnMessage: echo, MaxBuffered: 1 << 20})
		good, _ := r.pair("")
		good.write(masked(0x01, "small"))
		for range 10 {
			hoarder, _ := r.pair("")
			hoarder.write(masked(0x02, strings.Repeat("x", 400_000)) + masked(0x89, ""))
			hoarder.hear()
		}
		r.until("the hoarders were dropped", func(s Stats) bool { return s.Slow >= 8 && s.Buffered <= 1<<20 })
		good.write(masked(0x80, ""))
		good.expect("small")
	})
}

func TestPingsThatAreNeverReadBackAreBounded(t *testing.T) {
	onEachPath(t, func(r *rig) {
		r.start(options{MaxQueue: 50_000})
		c, _ := r.pair("")
		for pings := strings.Repeat(masked(0x89, strings.Repeat("p", 125)), 1000); r.Stats().Conns > 0; {
			c.write(pings)
		}
		if how := next(r.T, r.closures); how.Err != ErrSlow {
			r.Errorf("%+v", how)
		}
	})
}

// The kernel can take all of this, so the only backlog would be the hub's own.
func TestABurstIsNotHeldAgainstTheReaders(t *testing.T) {
	r := &rig{T: t, path: "poller"}
	r.start(options{MaxQueue: 300})
	if r.poller == nil {
		t.Skip("there is no poller on this system")
	}
	client, _ := r.pair("")
	for i := range 2000 {
		r.Broadcast(Text, fmt.Append(nil, i))
	}
	for i := range 2000 {
		client.expect(fmt.Sprint(i))
	}
}

func TestALongMessageOutlastsManyStalls(t *testing.T) {
	onEachPath(t, func(r *rig) {
		r.start(options{MaxQueue: 32 << 20})
		client, c := r.pair("")
		long := strings.Repeat("0123456789", 1<<20)
		c.Send(Text, []byte(long))
		r.Broadcast(Text, []byte("behind it"))
		c.Close(Normal, "")
		client.expect(long, "behind it", "close 1000")
	})
}

func TestASharedFrameIsDividedAndTrimmingSparesTheNewestAndAPong(t *testing.T) {
	var b budget
	shared, boxes := b.newFrame(make([]byte, 1<<20)), make([]*outbox, 100)
	for i := range boxes {
		boxes[i] = newOutbox(&b)
		boxes[i].push(shared)
	}
	b.release(shared)
	if boxes[0].share() > b.used()/99 || boxes[0].share() < b.used()/101 {
		t.Errorf("%d of %d", boxes[0].share(), b.used())
	}
	for _, bytes := range []string{"\x8a\x011", "\x8a\x012", "\x81\x03old", "\x81\x03new"} {
		boxes[0].push(b.newFrame([]byte(bytes)))
	}
	if dropped, left := boxes[0].trim(0, 1), boxes[0].next(make([]byte, 99)); dropped != 2 || string(left) != "\x8a\x012\x81\x03new" {
		t.Errorf("%d were dropped, and %q is left", dropped, left)
	}
}
