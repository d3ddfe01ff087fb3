// Package fleet spreads a load over worker processes, which a coordinator finds and directs through NATS.
package fleet

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"time"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/scenario/script"
)

// protocol changes with any message, parcel or bulletin. Only equals work together.
const protocol = 3

// MaxWorkers may serve one run.
const MaxWorkers = 1000

// Each side is heard from at every heartbeat. A worker gives up first, so that
// its load has stopped by the time that it is called lost.
const (
	heartbeat    = 500 * time.Millisecond
	abandonAfter = 3 * time.Second
	lostAfter    = 5 * time.Second
)

const rollCallSubject = "brunt.fleet.call"

func orderSubject(worker string) string { return "brunt.fleet.worker." + worker }
func beatSubject(run string) string     { return "brunt.fleet.beat." + run }
func newsSubject(run, worker string) string {
	return "brunt.fleet.news." + run + "." + worker
}

// Presence is a worker's answer to the roll call.
type Presence struct {
	Protocol              int
	ID                    string
	Name, Region, Machine string
	Busy                  bool
	// Room is how many connections it may open.
	Room int
}

// verb is what an order asks for. There is nothing else that a worker can be made to do.
type verb string

const (
	hire    verb = "hire"
	clock   verb = "clock"
	deliver verb = "deliver" // the next piece of a script
	open    verb = "open"    // the script that was delivered, as a job
	stage   verb = "stage"   // a plan for a job
	start   verb = "start"
	drain   verb = "drain"
	abandon verb = "abandon"
	trim    verb = "trim"
	forget  verb = "forget"
	shut    verb = "shut"
	release verb = "release"
)

// order goes from the coordinator to a worker, which answers with a receipt.
type order struct {
	Verb verb
	Run  string
	Job  int

	Piece []byte        `json:"-"`         // it follows the JSON as it is, after a line break
	Whole int           `json:",omitzero"` // the size of all the pieces
	Share load.Share    `json:",omitzero"`
	Sizes script.Sizes  `json:",omitzero"` // with no Loops, the worker's choice for Plan.Rate
	Plan  load.Plan     `json:",omitzero"`
	Cue   script.Cue    `json:",omitzero"`
	At    time.Duration `json:",omitzero"` // by the worker's clock
	Keep  int           `json:",omitzero"`
}

func (o order) append(dst []byte) ([]byte, error) {
	head, err := json.Marshal(o)
	return append(append(append(dst, head...), '\n'), o.Piece...), err
}

func decodeOrder(data []byte) (o order, err error) {
	data, o.Piece, _ = bytes.Cut(data, []byte("\n"))
	err = json.Unmarshal(data, &o)
	return o, err
}

type receipt struct {
	Refusal string `json:",omitempty"`
	// Mistaken says that the refusal is for something that the user wrote.
	Mistaken bool          `json:",omitempty"`
	Clock    time.Duration `json:",omitempty"` // since the worker began; it never jumps
	Idle     int           `json:",omitempty"`
}

// ending follows a plan's last bulletin.
type ending struct {
	load.Effort
	Aftermath script.Aftermath
	Exchanges []script.Exchange
	Idle      int
}

// news goes from a worker to the coordinator. It is numbered, since NATS may drop a message without a word.
type news struct {
	kind   newsKind
	number uint64
	tick   int // of a bulletin
	body   []byte
}

type newsKind byte

const (
	aliveNews    newsKind = iota
	pieceNews             // the start of the next one's body
	bulletinNews          // its body is a load.Bulletin
	endingNews
	quitNews // its body says why
	newsKinds
)

const (
	newsHead = 1 + 8 + 8
	maxNews  = 64 << 20
)

func (n news) size() int { return newsHead + len(n.body) }

func (n news) encode() []byte {
	data := append(make([]byte, 0, n.size()), byte(n.kind))
	return append(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(data, n.number), uint64(n.tick)), n.body...)
}

func decodeNews(data []byte) (n news, ok bool) {
	if len(data) < newsHead || newsKind(data[0]) >= newsKinds {
		return n, false
	}
	return news{newsKind(data[0]), binary.BigEndian.Uint64(data[1:]), int(binary.BigEndian.Uint64(data[9:])), data[newsHead:]}, true
}
