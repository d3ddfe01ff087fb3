package store

import (
	"strings"

	"github.com/brunt-dev/brunt/internal/chaos"
)

// Fault is one that a run had. Times are seconds into the run.
type Fault struct {
	Name     string  `json:"name"`
	Proxy    string  `json:"proxy"`
	Settings string  `json:"settings"`
	From     float64 `json:"from"`
	To       float64 `json:"to"`
}

// Phase is a stretch of a run in which no fault began or ended. It has the requests
// that were due in it, and if it has faults, also those that were under way as it began.
type Phase struct {
	Name   string   `json:"name"`             // "before", "during" or "after"
	Faults []string `json:"faults,omitempty"` // in force, or just over
	From   float64  `json:"from"`
	To     float64  `json:"to"`

	// OKRate goes by when successes ended: it is what users got in that time.
	OKRate        float64 `json:"ok_rate"`
	OK            uint64  `json:"ok"`
	Errors        uint64  `json:"errors"`
	DegradedShare float64 `json:"degraded_share"` // the share of the phase's requests that were degraded
	Latency       Latency `json:"latency_ms"`

	Proxies  []Traffic `json:"proxies"`
	Recovery *Recovery `json:"recovery,omitempty"`
	SLO      *SLO      `json:"slo,omitempty"`
	// Unjudged says that it had an objective, and too little to judge that by.
	Unjudged bool `json:"unjudged,omitempty"`
}

// Traffic is what passed through a proxy in a phase.
type Traffic struct {
	Name string `json:"name"`
	chaos.Counts
	// Amplification is its calls for each start, over the same before the faults. It is nil if there were none then.
	Amplification *float64 `json:"amplification"`
}

// Recovery is how a service came back after a fault.
type Recovery struct {
	// Seconds is until it was as before. It is nil if it never was, and then Still says how it was at the end.
	Seconds *float64    `json:"seconds"`
	Still   Degradation `json:"still,omitempty"`
	Detail  string      `json:"detail,omitempty"`
}

// Degradation is how a service is worse than it was.
type Degradation string

// The kinds of degradation, the worst first.
const (
	Down     Degradation = "down"
	Degraded Degradation = "degraded"
	Slow     Degradation = "slow"
)

// BreakingPoint is how much of one fault a service bears.
type BreakingPoint struct {
	Fault     string     `json:"fault"`
	Setting   string     `json:"setting"` // the setting that was varied
	Unit      chaos.Unit `json:"unit"`
	Objective string     `json:"objective"`
	// Holds is nil if even the gentlest failed, and FailsAt if even the harshest held.
	Holds   *Strength `json:"holds"`
	FailsAt *Strength `json:"fails_at"`
	Failure string    `json:"failure,omitempty"`
	// LastingEffect says how the service stayed unwell once a step's fault was gone, which ended the search.
	LastingEffect string `json:"aftermath,omitempty"`
	// DegradedShare is of the requests at Holds.
	DegradedShare float64 `json:"degraded_share"`
	// Conclusive is false if the search ended early, or the fault touched too little traffic.
	Conclusive bool   `json:"conclusive"`
	Steps      []Step `json:"steps"` // each one's phase is its strength
}

// Strength is a share, seconds, or bytes a second.
type Strength struct {
	Value float64 `json:"value"`
	Text  string  `json:"text"` // "35% of handshakes failing"
}

// ErrorShare is of all its requests, and zero if it had none.
func (p Phase) ErrorShare() float64 { return float64(p.Errors) / float64(max(p.OK+p.Errors, 1)) }

// Unrecovered reports whether the service was seen not to come back in it.
func (p Phase) Unrecovered() bool { return p.Recovery != nil && p.Recovery.Seconds == nil }

// Title is "during db partition both".
func (p Phase) Title() string {
	if p.Faults == nil {
		return "before the faults"
	}
	return p.Name + " " + strings.Join(p.Faults, " + ")
}
