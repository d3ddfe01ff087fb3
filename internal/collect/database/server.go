// Package database watches a database server while a service is under load, and reduces what it sees to an
// evidence.Database. Packages postgres, mysql and redis each implement Server for one kind.
//
// A Source reads the server's counters at each end of a window, and lists its sessions many times a second in between.
// Afterwards it asks for the plans of the costliest statements, and works out which indexes they lack. The raw text of
// a statement may hold a user's data, so it stays in memory, and goes only back to the server that it came from.
package database

import (
	"context"
	"errors"
	"time"

	"github.com/brunt-dev/brunt/internal/evidence"
	"github.com/brunt-dev/brunt/internal/redact"
)

// The limits on reading a server.
const (
	// QueryTimeout is how long the server may spend on a statement of brunt's.
	QueryTimeout = 2 * time.Second
	// ResponseTimeout is how long brunt waits for a connection or an answer.
	ResponseTimeout = 5 * time.Second
	// MaxStatementBytes is how much of a statement is kept.
	MaxStatementBytes = 4000
	// Mark is in each statement of brunt's own, so that it is not counted.
	Mark = "/* brunt */"
)

// Server is one kind of database. It is used by one goroutine at a time, has one connection, and never writes.
type Server interface {
	// Protocol is one of evidence's, and Address is a host and a port, or a socket's path.
	Protocol() string
	Address() string
	// Database is the name of the one that it connects to, if the server has several.
	Database() string
	// AddSecrets adds the credentials that it was given.
	AddSecrets(*redact.Secrets)
	// Connect opens the connection unless it is open, and describes the server.
	Connect(context.Context) (Facts, error)
	// Counters reads the totals since the server started. Without withText, statements may lack their text.
	Counters(ctx context.Context, withText bool) (Counters, error)
	Close()
}

// Facts is what does not change while a server is watched.
type Facts struct {
	Version    string
	Blindspots []evidence.Blindspot
	// Leftovers has a statement to drop each index that an earlier trial left behind.
	Leftovers []string
}

// Counters is a server's totals at one moment.
type Counters struct {
	// Statements is by the server's own id for each.
	Statements map[string]StatementCounters
	// Tables is by name.
	Tables map[string]TableCounters
	// Connections has a total in place of the rate of refusals.
	Connections evidence.Connections

	CPUSeconds, SentBytes, Reads, DiskSorts float64
	// ScannedRows were read with no index. It is for a server that does not count them by table.
	ScannedRows float64
	// IndexRows counts the rows that a MySQL server has read along its indexes.
	IndexRows float64
}

// StatementCounters is one statement's totals.
type StatementCounters struct {
	Text
	Calls, Seconds, Rows, RowsRead, Blocks, TempBytes, DiskSorts float64
	// LongestSeconds is of the calls since the counters were last read.
	LongestSeconds float64
}

// Text is a statement as a server shows it.
type Text struct {
	// Raw may hold literals. Normalized holds none.
	Raw, Normalized string
	// Cut says that the server kept only its start, and Elsewhere that it ran in another database than the one named.
	Cut, Elsewhere bool
	// Schema, if not empty, is where to look first for its tables when it is explained.
	Schema string
	// AsNumbers has its unknown values explained as numbers, where they would be text.
	AsNumbers bool
}

// TableCounters is the totals of the tables of one name.
type TableCounters struct {
	// ScannedBySchema counts the rows that were read with no index.
	ScannedBySchema map[string]float64
	// LargeValueBlocks are pages of values that are kept outside their rows.
	LargeValueBlocks float64
}

// SQLServer is a Server that also has sessions, plans and indexes.
type SQLServer interface {
	Server
	// Sample lists the sessions that run a statement or have a transaction open. Who blocks whom costs more to ask.
	Sample(ctx context.Context, withLocks bool) (Sample, error)
	// Explain returns the plan of a statement with any values, and does not run it. It supposes that the given indexes
	// exist, or fails with ErrNoHypotheses.
	Explain(ctx context.Context, statement Text, supposed []evidence.Index) (*Plan, error)
	// Table describes one. The schema may be empty. It returns nil if there is none that brunt may see.
	Table(ctx context.Context, schema, name string) (*Table, error)
	// Quote writes a name as SQL needs it.
	Quote(name string) string
	// CreateStatement is the SQL that creates an index without blocking writes.
	CreateStatement(name, on string) string
	// Writer returns the means to try indexes, on a connection of their own.
	Writer() IndexWriter
}

// IndexWriter creates and drops the indexes of a trial. It is the only thing in brunt that writes to a database.
type IndexWriter interface {
	// Create makes an index under a name that begins with TrialPrefix. After an error, some of it may remain.
	// The error wraps ErrDenied if the user may not index the table.
	Create(ctx context.Context, name string, index evidence.Index) error
	// DropAll drops every index whose name begins with TrialPrefix, but for the valid ones among those to keep. It
	// returns the names of those that remain.
	DropAll(ctx context.Context, keep []string) (kept []string, err error)
}

// TrialPrefix begins the name of each index that brunt creates.
const TrialPrefix = "brunt_trial_"

// The errors of Explain and Create that say what the server lacks.
var (
	ErrNoHypotheses = errors.New("the server can't suppose an index")
	ErrDenied       = errors.New("permission is denied")
)

// Sample is a server's sessions at one moment.
type Sample struct {
	Sessions []Session
	// Connections has the number that are open now as its Peak.
	Connections evidence.Connections
	// Hidden says that some sessions could not be seen. SeesLockWaits says that a session which waits for a lock is
	// known to, and that BlockedBy is set for some of them.
	Hidden, SeesLockWaits bool
}

// Session is one that runs a statement, or has a transaction open.
type Session struct {
	ID int64
	// Transaction tells one transaction of the session from the next.
	Transaction string
	// Text is what it runs, or last ran.
	Text
	Running bool
	Wait    evidence.Wait
	// LockKind is as in evidence.LockWait. BlockedBy lists the sessions that it waits for.
	LockKind  string
	BlockedBy []int64
}
