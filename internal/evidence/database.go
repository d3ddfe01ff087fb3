package evidence

import "strings"

// Database is what a PostgreSQL, MySQL or Redis server said of itself while the service was profiled. It is stored in
// recordings, and holds no literal, parameter or key. Rates are for a second, and a number of sessions is a mean.
type Database struct {
	Protocol string `json:"protocol"`
	Address  string `json:"address"`
	Version  string `json:"version,omitempty"`
	// Seconds is how long it was watched, and Samples how often its sessions were listed.
	Seconds float64 `json:"seconds"`
	Samples int     `json:"samples,omitempty"`

	Statements []Statement `json:"statements,omitempty"`
	LockWaits  []LockWait  `json:"lock_waits,omitempty"`
	// Blocked is the share of the time for which any session waited for a lock.
	Blocked     float64     `json:"blocked,omitempty"`
	Connections Connections `json:"connections"`

	// Cores is the CPU that it used, which is known of Redis, and of a server on this machine.
	Cores float64 `json:"cores,omitempty"`
	// HostCores is the cores that a server on this machine may run on, and HostBusy is how many of them were in use.
	HostCores float64 `json:"host_cores,omitempty"`
	HostBusy  float64 `json:"host_busy,omitempty"`

	// These rates are of the whole server. Reads counts the times that Redis read from a client.
	SentBytes float64 `json:"sent_bytes,omitempty"`
	Reads     float64 `json:"reads,omitempty"`
	DiskSorts float64 `json:"disk_sorts,omitempty"`

	Blindspots []Blindspot `json:"blindspots,omitempty"`
}

// Blindspot is something that a server could not show.
type Blindspot string

// The reasons for knowing less of a server.
const (
	NoStatementStatistics Blindspot = "no-statement-statistics"
	UncountedStatements   Blindspot = "uncounted-statements"
	NoPlans               Blindspot = "no-plans"
	NoHypotheticalIndexes Blindspot = "no-hypothetical-indexes"
	HiddenSessions        Blindspot = "hidden-sessions"
	ThroughPooler         Blindspot = "through-pooler"
	CutStatements         Blindspot = "cut-statements"
	OtherDatabase         Blindspot = "other-database"
)

// Connections is a server's clients against its limit, or against a role's or a database's if that is nearer.
type Connections struct {
	Peak    float64 `json:"peak"`
	Limit   float64 `json:"limit,omitempty"`
	Setting string  `json:"setting,omitempty"` // the server setting that gives the limit
	// Refused is a rate. PostgreSQL does not count it.
	Refused float64 `json:"refused,omitempty"`
}

// Statement is one SQL statement, whatever its values, or one Redis command.
type Statement struct {
	Text string `json:"text"`
	// Cut says that the server kept only the start of the text.
	Cut bool `json:"cut,omitempty"`
	// Busy is the number of sessions that were running it, and Waits divides those by what they were doing.
	Busy  float64 `json:"busy"`
	Waits Waits   `json:"waits"`

	// These rates need the server's statement statistics. Blocks counts PostgreSQL's pages, and RowsRead MySQL's rows.
	Calls     float64 `json:"calls,omitempty"`
	Rows      float64 `json:"rows,omitempty"`
	RowsRead  float64 `json:"rows_read,omitempty"`
	Blocks    float64 `json:"blocks,omitempty"`
	TempBytes float64 `json:"temp_bytes,omitempty"`
	DiskSorts float64 `json:"disk_sorts,omitempty"`
	// LongestSeconds is from Redis's log of slow commands.
	LongestSeconds float64 `json:"longest_seconds,omitempty"`

	// IdleBusy and IdleCalls are from before brunt sent any load.
	IdleBusy  float64 `json:"idle_busy,omitempty"`
	IdleCalls float64 `json:"idle_calls,omitempty"`

	Plan *Plan `json:"plan,omitempty"`
}

// Wait is what a session that runs a statement is doing.
type Wait uint8

// The things that a session waits for. OnCPU includes the wait for a core.
const (
	OnCPU Wait = iota
	OnDisk
	OnTempFile
	OnLock
	OnCommit
	OnClient
	OnOther
)

// Waits has a number of sessions, or a share of them, for each Wait.
type Waits struct {
	CPU      float64 `json:"cpu,omitempty"`
	Disk     float64 `json:"disk,omitempty"`
	TempFile float64 `json:"temp_file,omitempty"`
	Lock     float64 `json:"lock,omitempty"`
	Commit   float64 `json:"commit,omitempty"`
	Client   float64 `json:"client,omitempty"`
	Other    float64 `json:"other,omitempty"`
}

func (w *Waits) fields() []*float64 {
	return []*float64{&w.CPU, &w.Disk, &w.TempFile, &w.Lock, &w.Commit, &w.Client, &w.Other}
}

// Add adds to the amount of one kind.
func (w *Waits) Add(kind Wait, amount float64) { *w.fields()[kind] += amount }

// Sum adds up all the kinds.
func (w Waits) Sum() float64 {
	var sum float64
	for _, field := range w.fields() {
		sum += *field
	}
	return sum
}

// ScaledTo returns the same proportions with the given sum. If nothing is known, all of it is on the CPU.
func (w Waits) ScaledTo(total float64) Waits {
	sum := w.Sum()
	if sum == 0 {
		return Waits{CPU: total}
	}
	for _, field := range w.fields() {
		*field *= total / sum
	}
	return w
}

// LockWait is the sessions that ran one statement and waited for a lock which another statement had taken.
type LockWait struct {
	Waiter string `json:"waiter"`
	// Holder is the statement that took the lock. It is empty if the holder could not be seen.
	Holder string `json:"holder,omitempty"`
	// Kind is "row", "table" or "advisory".
	Kind     string  `json:"kind"`
	Sessions float64 `json:"sessions"`
	// HolderIdle is the share of that waiting for which the holder was between two statements of its transaction, and
	// HolderCommitting is the share for which it was waiting for its commit.
	HolderIdle       float64 `json:"holder_idle,omitempty"`
	HolderCommitting float64 `json:"holder_committing,omitempty"`
}

// Plan is how a server runs a statement.
type Plan struct {
	// Explained says that it is the server's own plan. Otherwise it is inferred from the text and the tables' counters.
	Explained bool   `json:"explained,omitempty"`
	Scans     []Scan `json:"scans,omitempty"`
	// Sorts says that rows are sorted after they are read.
	Sorts bool `json:"sorts,omitempty"`
	// Rows and RowBytes estimate its result.
	Rows     float64 `json:"rows,omitempty"`
	RowBytes float64 `json:"row_bytes,omitempty"`
	// Indexes would let it read far fewer rows.
	Indexes []Index `json:"indexes,omitempty"`
}

// Scan is the reading of many of a table's rows.
type Scan struct {
	Table string  `json:"table"`
	Rows  float64 `json:"rows"` // in the table
	// Whole says that no index narrows it.
	Whole bool `json:"whole,omitempty"`
	// Pattern is a column that it matches with LIKE or a regular expression, and Wrapped one that it compares only
	// inside a function or a cast. An ordinary index serves neither.
	Pattern string `json:"pattern,omitempty"`
	Wrapped string `json:"wrapped,omitempty"`
	// Bypassed is a column that it compares for equality, and whose index it does not use.
	Bypassed string `json:"bypassed,omitempty"`
	// Selective says that its conditions leave few of the rows.
	Selective bool `json:"selective,omitempty"`
	// LargeValues says that values are being read from outside the table's rows, where PostgreSQL keeps large ones.
	LargeValues bool `json:"large_values,omitempty"`
}

// Index is one that does not exist yet.
type Index struct {
	// Schema and Table are names. Name is what to call the index.
	Schema string `json:"schema,omitempty"`
	Table  string `json:"table"`
	Name   string `json:"name"`
	// On is the SQL that follows ON, such as "orders (user_id, created_at DESC)", and Create is the whole statement.
	On     string `json:"on"`
	Create string `json:"create"`
	// OnParent is On for the partitioned table that this one is a partition of, if it is one.
	OnParent string `json:"on_parent,omitempty"`
	// CostRatio is the planner's cost of the statement with all of its advised indexes, over its cost now. It needs
	// HypoPG.
	CostRatio float64 `json:"cost_ratio,omitempty"`
}

// Covers reports whether an index begins with all the keys of another on the same table, and so serves its statements.
func (i Index) Covers(other Index) bool {
	keys := func(index Index) string {
		return strings.TrimSuffix(strings.ReplaceAll(index.On, " DESC", ""), ")") + ","
	}
	return strings.HasPrefix(keys(i), keys(other))
}
