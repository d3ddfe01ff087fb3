package hub

import (
	"cmp"
	"log/slog"
	"net/http"
	"slices"
	"time"
)

// Options say what a hub does. A limit or time that is zero takes its default, and any callback may be nil.
//
// One connection's callbacks never overlap: OnOpen comes first, then its messages in order, and OnClose
// exactly once. Those of different connections run at once, and may block. One that panics
// is logged, and closes its own connection with InternalError.
type Options[T any] struct {
	// Name is what the probe calls the hub. The default is "hub".
	Name string

	// Authenticate sees each sound handshake from an allowed origin, and returns the Conn's Data.
	// An error refuses it: with 401 and no detail, unless it is a [Refusal]. The upgrade
	// can still fail afterwards, so take what must be given back in OnOpen.
	Authenticate func(*http.Request) (T, error)
	// Origins are those whose pages may connect besides the request's own host, such as
	// "https://app.example.com"; "*" allows all. A request with no Origin is not from a browser, and is allowed.
	Origins []string
	// Subprotocols are those that the server speaks, the preferred one first.
	Subprotocols []string

	OnOpen func(*Conn[T])
	// OnMessage has data only until it returns.
	OnMessage func(c *Conn[T], kind Kind, data []byte)
	// OnClose comes after the connection has left its rooms.
	OnClose func(*Conn[T], Closure)

	// MaxConns is the count past which a handshake gets 503. The default is 2²⁰ or, if that is less, the process's
	// limit on open files less an eighth, or 512 at most, which are left for the rest of the service.
	MaxConns int
	// MaxCallbacks may be running at once. Past that nothing more is read, and writing goes on. The default is 4,096.
	MaxCallbacks int
	// MaxMessage is the most bytes that a peer may send in one, also once it is inflated. A
	// larger one closes the connection with TooLarge. The default is 1 MiB.
	MaxMessage int
	// MaxQueue is the most bytes that may wait for one peer, beyond what the kernel holds. Past
	// that it is dropped with ErrSlow. The default is 4 MiB, or four times MaxMessage if that is more.
	MaxQueue int
	// MaxBuffered bounds the memory of all queues and half-read messages; a broadcast's bytes count once.
	// Past it, those who hold the most are treated as slow. The default is 256 MiB, or four times MaxQueue if that is
	// more.
	MaxBuffered int
	// DropOldest makes a slow reader lose its oldest messages, whole, rather than its connection.
	DropOldest bool

	// Heartbeat is the longest that a peer is silent before it is pinged; each is pinged
	// up to a third sooner, at random. The default is 30 s, and a negative one means never.
	Heartbeat time.Duration
	// Timeout is how long a peer has to answer a ping, or to finish closing. The default is 10 s.
	Timeout time.Duration

	// Deflate offers permessage-deflate. Each message is compressed by itself, so an idle
	// connection costs no more and a broadcast is compressed once.
	Deflate bool
	// DeflateFrom is the size below which a message goes as it is. The default is 256 bytes.
	DeflateFrom int
	// Portable gives every connection the path that systems other than Linux take.
	Portable bool
	// Logger is told of panics. The default is slog's.
	Logger *slog.Logger
}

func (o Options[T]) withDefaults() Options[T] {
	o.Name, o.Logger = cmp.Or(o.Name, "hub"), cmp.Or(o.Logger, slog.Default())
	o.Origins, o.Subprotocols = slices.Clone(o.Origins), slices.Clone(o.Subprotocols)
	o.DeflateFrom = positiveOr(o.DeflateFrom, 256)
	o.MaxConns = positiveOr(o.MaxConns, defaultMaxConns(descriptorLimit()))
	o.MaxCallbacks = positiveOr(o.MaxCallbacks, 4096)
	o.MaxMessage = positiveOr(o.MaxMessage, 1<<20)
	o.MaxQueue = positiveOr(o.MaxQueue, max(4<<20, o.MaxMessage, 4*o.MaxMessage))
	o.MaxBuffered = positiveOr(o.MaxBuffered, max(256<<20, o.MaxQueue, 4*o.MaxQueue))
	o.MaxQueue = min(o.MaxQueue, o.MaxBuffered)
	o.Heartbeat, o.Timeout = cmp.Or(o.Heartbeat, 30*time.Second), positiveOr(o.Timeout, 10*time.Second)
	return o
}

// defaultMaxConns takes the limit on open files, or zero. A process at that limit could accept no request at all.
func defaultMaxConns(descriptors uint64) int {
	const maxConns, maxReserved = 1 << 20, 512
	if descriptors == 0 {
		return maxConns
	}
	return int(min(descriptors-min(descriptors/8, maxReserved), maxConns))
}

func positiveOr[N int | time.Duration](given, otherwise N) N {
	if given > 0 {
		return given
	}
	return otherwise
}

// tick is how exact the hub's times are.
func (o Options[T]) tick() time.Duration {
	shortest := min(positiveOr(o.Heartbeat, o.Timeout), o.Timeout)
	return min(max(shortest/20, time.Millisecond), 100*time.Millisecond)
}
