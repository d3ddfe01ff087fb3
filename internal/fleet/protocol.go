// Package fleet spreads a load over worker processes, which a coordinator finds and directs through NATS.
//
// The coordinator reserves workers and sends each a bundle of all the files and variables that the script read. A
// worker compiles the script itself, and can read nothing outside that bundle. A Job has the same methods as a local
// script.Player, so an experiment does not know which it has.
//
// Commands use NATS request and reply. A worker's events carry sequence numbers, because core NATS may drop a message.
// If a number is missing, the coordinator treats that worker as failed. Workers relay their event loops' statistics
// unchanged, and a load.Merger feeds them to the collector that a single engine uses, so a result is made in only one
// way.
package fleet

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"time"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/scenario/script"
)

// protocol changes with any message, bundle or statistics delta. Only equals work together.
const protocol = 4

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

func commandSubject(worker string) string { return "brunt.fleet.worker." + worker }
func beatSubject(run string) string       { return "brunt.fleet.beat." + run }
func eventSubject(run, worker string) string {
	return "brunt.fleet.events." + run + "." + worker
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

// verb is what a command asks for. There is nothing else that a worker can be made to do.
type verb string

const (
	reserve verb = "reserve"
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

// command goes from the coordinator to a worker, which answers with an ack.
type command struct {
	Verb verb
	Run  string
	Job  int

	Piece   []byte             `json:"-"`         // it follows the JSON as it is, after a line break
	Whole   int                `json:",omitzero"` // the size of all the pieces
	Share   load.Share         `json:",omitzero"`
	Sizes   script.Sizes       `json:",omitzero"` // with no Loops, the worker's choice for Plan.Rate
	Plan    load.Plan          `json:",omitzero"`
	Options script.PlayOptions `json:",omitzero"`
	At      time.Duration      `json:",omitzero"` // by the worker's clock
	Keep    int                `json:",omitzero"`
}

func (o command) append(dst []byte) ([]byte, error) {
	head, err := json.Marshal(o)
	return append(append(append(dst, head...), '\n'), o.Piece...), err
}

func decodeCommand(data []byte) (o command, err error) {
	data, o.Piece, _ = bytes.Cut(data, []byte("\n"))
	err = json.Unmarshal(data, &o)
	return o, err
}

type ack struct {
	Refusal string `json:",omitempty"`
	// Mistaken says that the refusal is for something that the user wrote.
	Mistaken bool          `json:",omitempty"`
	Clock    time.Duration `json:",omitempty"` // since the worker began; it never jumps
	Idle     int           `json:",omitempty"`
}

// ending follows a plan's last statistics.
type ending struct {
	load.Effort
	EndState  script.EndState
	Exchanges []script.Exchange
	Idle      int
}

// event goes from a worker to the coordinator. It is numbered, since NATS may drop a message without a word.
type event struct {
	kind   eventKind
	number uint64
	tick   int // the tick of a statistics delta
	body   []byte
}

type eventKind byte

const (
	aliveEvent eventKind = iota
	pieceEvent           // the start of the next one's body
	deltaEvent           // its body is a load.StatsDelta
	endingEvent
	quitEvent // its body says why
	eventKinds
)

const (
	eventHead = 1 + 8 + 8
	maxEvent  = 64 << 20
)

func (n event) size() int { return eventHead + len(n.body) }

func (n event) encode() []byte {
	data := append(make([]byte, 0, n.size()), byte(n.kind))
	return append(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(data, n.number), uint64(n.tick)),
		n.body...)
}

func decodeEvent(data []byte) (n event, ok bool) {
	if len(data) < eventHead || eventKind(data[0]) >= eventKinds {
		return n, false
	}
	return event{
		eventKind(data[0]), binary.BigEndian.Uint64(data[1:]), int(binary.BigEndian.Uint64(data[9:])),
		data[eventHead:],
	}, true
}
