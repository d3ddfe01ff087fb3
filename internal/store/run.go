// Package store defines the record of a run, and keeps runs on disk.
//
// A Run is what --json prints and what run.json holds. Its format is released, so fields are only ever added, and the
// fixtures in testdata must always open. A Store is a folder with one folder for each run. A run appears there whole or
// not at all, so any number of commands may share a store.
package store

import (
	"time"

	"github.com/brunt-dev/brunt/internal/diagnose"
	"github.com/brunt-dev/brunt/internal/evidence"
	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/plan"
	"github.com/brunt-dev/brunt/internal/stats"
)

// Format is the version of run.json. Fields may be added within a version;
// none is renamed, removed or given another meaning.
const Format = 1

// Run is the result of a command: what --json prints and run.json holds. It
// contains no secret. docs/results.md describes each field.
type Run struct {
	Format      int       `json:"format"`
	ID          string    `json:"id"`
	Command     string    `json:"command"`
	Version     string    `json:"version"`
	Started     time.Time `json:"started"`
	TookSeconds float64   `json:"took_seconds,omitempty"` // the whole command
	Target      Target    `json:"target"`
	Unit        string    `json:"unit"`
	Tags        []string  `json:"tags,omitempty"`
	Seed        uint64    `json:"seed,omitempty"`
	// PauseSeconds is the longest that a flow of the scenario pauses in all.
	PauseSeconds float64     `json:"pause_seconds,omitempty"`
	Provenance   *Provenance `json:"provenance,omitempty"`

	Figures
	LimitedBy load.Limit `json:"limited_by"`
	// Stopped is set if the command ended before its plan did.
	Stopped  StopReason  `json:"stopped,omitempty"`
	SLO      *SLO        `json:"slo,omitempty"`
	Groups   []StepStats `json:"parts,omitempty"`
	Logins   *Logins     `json:"logins,omitempty"`
	Log      *Log        `json:"log,omitempty"`
	Capacity *Capacity   `json:"capacity,omitempty"`
	AB       *AB         `json:"ab,omitempty"`
	Tune     *Tune       `json:"tune,omitempty"`

	Faults []Fault `json:"faults,omitempty"`
	Phases []Phase `json:"phases,omitempty"`
	// BreakingPoints is not nil for a search of those. The figures are then those with no fault.
	BreakingPoints []BreakingPoint `json:"breaking_points,omitzero"`
	Workers        []Worker        `json:"workers,omitempty"`
	Regions        []Portion       `json:"regions,omitempty"`

	Launch           *Launch           `json:"launch,omitempty"`
	Process          *evidence.Process `json:"process,omitempty"`
	Pools            []evidence.Pool   `json:"pools,omitempty"`
	Guards           []evidence.Guard  `json:"guards,omitempty"`
	ConnectionMemory *ConnectionMemory `json:"connection_memory,omitempty"`
	Alerts           []Alert           `json:"alerts,omitempty"`
	Vitals           *diagnose.Vitals  `json:"vitals,omitempty"` // for a command that sent no load
	// Overloaded says that the service was diagnosed as one that was too slow.
	Overloaded bool                `json:"strained,omitempty"`
	Unchecked  []diagnose.Gap      `json:"unchecked,omitempty"`
	Findings   []diagnose.Finding  `json:"findings"`
	Resources  []diagnose.Resource `json:"resources,omitempty"`
	Budget     *diagnose.Budget    `json:"budget,omitempty"`
	Databases  []diagnose.Database `json:"databases,omitempty"`
	Plan       *plan.Plan          `json:"plan,omitempty"`
	Notes      []string            `json:"notes"`
	// NoCause repeats the note that says what was seen, when an overloaded service got no finding.
	NoCause  string   `json:"no_cause,omitempty"`
	Warnings []string `json:"warnings"`
	// WarningKinds has the kind of each warning, in the same order.
	WarningKinds []WarningKind `json:"warning_kinds,omitempty"`
	Timeline     []Interval    `json:"timeline"`
	// ServiceTimeline is of the first process observed, over the same time.
	ServiceTimeline []evidence.Reading `json:"service_timeline,omitempty"`

	// Succeeded says that some request did, if only in a warm-up or another step.
	Succeeded bool `json:"succeeded,omitempty"`
	// Files are stored beside run.json: raw profiles, and a started service's output.
	Files map[string][]byte `json:"-"`
}

// Launch is a service that brunt started.
type Launch struct {
	Command     []string `json:"command"`          // redacted
	Built       string   `json:"built,omitempty"`  // the package, for --build
	Folder      string   `json:"folder,omitempty"` // the package's folder, if Built is an import path
	Cores       []int    `json:"cores,omitempty"`  // the cores that the service was pinned to
	CPUs        float64  `json:"cpus,omitempty"`
	MemoryBytes int64    `json:"memory_bytes,omitempty"`
	Death       string   `json:"death,omitempty"` // how it ended, if by itself
	// From its gctrace, over the whole command.
	GCCycles         int     `json:"gc_cycles"`
	GCLongestPauseMS float64 `json:"gc_longest_pause_ms"`
}

// Target is the request that was sent, with its secrets redacted.
type Target struct {
	Method    string   `json:"method"`
	URL       string   `json:"url"`
	Headers   []string `json:"headers,omitempty"`
	BodyBytes int      `json:"body_bytes,omitempty"`
	HTTP2     bool     `json:"http2,omitempty"`
	// File is a scenario or a log; URL is then its origin, and there is no Method.
	File   string `json:"file,omitempty"`
	Digest string `json:"digest,omitempty"` // the digest of a scenario's text
	// Observed names what was looked at, in place of all that, if no load was sent.
	Observed string `json:"observed,omitempty"`
}

// ConnectionMemory is the heap and stack that the service held for each of our idle connections.
type ConnectionMemory struct {
	Open      int     `json:"open"`
	BytesEach float64 `json:"bytes_each"`
}

// Alert is a threshold of watch that was crossed.
type Alert struct {
	Kind      string  `json:"kind"` // "function", "gc" or "goroutines"
	Value     float64 `json:"value"`
	Threshold float64 `json:"threshold"`
	diagnose.Site
	Text string `json:"text"`
}

// Figures is what one interval of load measured.
type Figures struct {
	Model        string            `json:"model"` // "open" or "closed"
	Seconds      float64           `json:"seconds"`
	Requests     load.Counts       `json:"requests"`
	Rate         Rate              `json:"rate"`
	Latency      Latency           `json:"latency_ms"`
	OKLatency    Latency           `json:"ok_latency_ms"`
	Service      Latency           `json:"service_ms"`
	Status       map[string]uint64 `json:"status"`
	Errors       map[string]uint64 `json:"errors"`
	ErrorDetails map[string]string `json:"error_details"`
	Degraded     uint64            `json:"degraded,omitempty"` // successes with a Brunt-Degraded header
	Bytes        Bytes             `json:"bytes"`
	Connections  Connections       `json:"connections"`
	Flows        *load.Flows       `json:"flows,omitempty"`
	Streams      *load.Streams     `json:"streams,omitempty"`
	Delivery     *Latency          `json:"delivery_ms,omitempty"`
	GRPCStatus   map[string]uint64 `json:"grpc_status,omitempty"`
	Generator    Generator         `json:"generator"`
	Little       Little            `json:"little"`
}

// Rate is in requests a second. Asked is in the run's unit, and nil in the closed model.
type Rate struct {
	Asked    *float64 `json:"asked"`
	Achieved float64  `json:"achieved"`
	OK       float64  `json:"ok"`
	Flows    *float64 `json:"flows_ok,omitempty"`
}

// Latency is in milliseconds. With no samples, every figure is nil.
type Latency struct {
	Mean *float64 `json:"mean"`
	P50  *float64 `json:"p50"`
	P90  *float64 `json:"p90"`
	P95  *float64 `json:"p95"` // nil in a run that was stored before it was added
	P99  *float64 `json:"p99"`
	P999 *float64 `json:"p999"`
	Max  *float64 `json:"max"`
	// SLO is the SLO's highest percentile, if that is none of the above. LatencyAt fills it.
	SLO *float64 `json:"slo,omitempty"`
}

// Bytes counts response bodies, those of errors too, without chunk framing.
type Bytes struct {
	BodyIn uint64 `json:"body_in"`
}

// Connections describes the use of connections.
type Connections struct {
	Opened uint64 `json:"opened"`
	Cap    int    `json:"cap"`
	Resent uint64 `json:"resent"` // requests sent again after a kept connection was lost
	// Reused is the share of requests that opened none, and Resumed that of TLS handshakes.
	Reused    *float64 `json:"reused,omitempty"`
	Resumed   *float64 `json:"resumed,omitempty"`
	Connect   *Latency `json:"connect_ms,omitempty"`
	Handshake *Latency `json:"handshake_ms,omitempty"`
}

// Generator is how hard brunt itself worked.
type Generator struct {
	Threads int     `json:"threads"`
	Cores   float64 `json:"cores"`
	Busy    float64 `json:"busy"`
	Lag     Latency `json:"lag_ms"`
}

// Little is the mean number of requests outstanding, by two routes.
type Little struct {
	Counted   float64 `json:"counted"`
	Predicted float64 `json:"predicted"`
	Holds     bool    `json:"holds"`
}

// SLO is the objective and whether the figures met it.
type SLO struct {
	Met       bool   `json:"met"`
	Objective string `json:"objective"`
	Derived   bool   `json:"derived,omitempty"`
	Missed    string `json:"missed,omitempty"` // "p99 is 1.8 s"
}

// Logins says how much of a scenario's setup is in a run's results.
type Logins struct {
	// Setups is how many times a user began the setup during the load that the results are of, and Share is that
	// number over the flows that started.
	Setups uint64  `json:"setups"`
	Share  float64 `json:"share"`
}

// Capacity is the answer of find.
type Capacity struct {
	Rate float64 `json:"rate"`
	// Low and High are the range that a repeat would land in. They are zero if no rate held, or it is not known.
	Low        float64  `json:"low,omitempty"`
	High       float64  `json:"high,omitempty"`
	FailsAt    *float64 `json:"fails_at"` // nil if no rate made the target fail
	Conclusive bool     `json:"conclusive"`
	// Undecided says that the search could not settle the answer. A warning says why.
	Undecided bool `json:"undecided,omitempty"`
	// AtAnyRate says that no rate held, because requests fail about as often at low rates as at high ones.
	AtAnyRate   bool    `json:"at_any_rate,omitempty"`
	HeldSeconds float64 `json:"held_seconds"`
	Failure     string  `json:"failure,omitempty"` // what went wrong at FailsAt
	// By is "connections" if that is what Rate, FailsAt and the steps count.
	By string `json:"by,omitempty"`
	// EachRSSBytes and EachHeapBytes are what one of those connections cost.
	EachRSSBytes  float64 `json:"each_rss_bytes,omitempty"`
	EachHeapBytes float64 `json:"each_heap_bytes,omitempty"`
	// Target is the rate that the user asked for with --max-rate, or zero if none was given.
	Target float64 `json:"target,omitempty"`
	// Times is Rate over that of a log's busiest interval.
	Times float64 `json:"times,omitempty"`
	Steps []Step  `json:"steps"`
}

// Step is one rate that find tried.
type Step struct {
	Phase      string  `json:"phase"`
	Rate       float64 `json:"rate"`
	Seconds    float64 `json:"seconds"`
	Requests   uint64  `json:"requests"`
	OKRate     float64 `json:"ok_rate"`
	ErrorShare float64 `json:"error_share"`
	Latency    Latency `json:"latency_ms"`
	Verdict    Verdict `json:"verdict"`
	Reason     string  `json:"reason,omitempty"`
	// Service is for a step of a search by connections.
	Service *evidence.Census `json:"service,omitempty"`
}

// Verdict is what a step showed.
type Verdict string

// A step is inconclusive if our side was its limit.
const (
	Pass         Verdict = "pass"
	Fail         Verdict = "fail"
	Inconclusive Verdict = "inconclusive"
)

// Interval is the requests that ended in one second.
type Interval struct {
	End         float64      `json:"end"` // seconds into the run
	OK          uint64       `json:"ok"`
	Errors      uint64       `json:"errors"`
	Outstanding int64        `json:"outstanding"`
	Histogram   stats.Packed `json:"histogram"`
}
