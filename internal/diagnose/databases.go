package diagnose

import (
	"fmt"
	"slices"

	"github.com/brunt-dev/brunt/internal/diagnose/model"
	"github.com/brunt-dev/brunt/internal/diagnose/rules"
	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
	"github.com/brunt-dev/brunt/internal/evidence"
	"github.com/brunt-dev/brunt/internal/stats"
)

// The limits on the table of a database's statements.
const (
	maxStatements     = 25
	minStatementShare = 0.002
)

// Database is where a server's time went under load.
type Database struct {
	Name        string               `json:"name"`
	Address     string               `json:"address"`
	Version     string               `json:"version,omitempty"`
	Cores       float64              `json:"cores,omitempty"` // in use, if that is known
	Connections evidence.Connections `json:"connections"`
	Statements  []Statement          `json:"statements"` // the largest first
	// Indexes has those that the service's statements lack, whether or not the database is the limit.
	Indexes []evidence.Index `json:"indexes,omitempty"`
}

// Statement is one statement's or one Redis command's part of that time.
type Statement struct {
	Text string `json:"statement"`
	// Share is of the server's time, without the waits for a lock or a core.
	Share float64 `json:"share"`
	// These are zero where the server does not count calls. EachMS is without any queue.
	CallsPerRequest float64 `json:"calls_per_request,omitempty"`
	RowsPerRequest  float64 `json:"rows_per_request,omitempty"`
	EachMS          float64 `json:"each_ms,omitempty"`
	// Waits has shares of all of its time under load.
	Waits evidence.Waits `json:"waits"`
	// Site and Route are where most of its calls come from, and Join says how sure that is.
	Site
	Route string     `json:"route,omitempty"`
	Join  model.Join `json:"join,omitempty"`
	// Sender is "background" or "other client", or empty for a request.
	Sender string `json:"sender,omitempty"`
}

func databasesOf(m *model.Model) []Database {
	var all []Database
	for _, s := range m.Servers {
		d := Database{
			Name:        s.Name(),
			Address:     s.Address,
			Version:     s.Version,
			Cores:       s.Cores,
			Connections: s.Connections,
		}
		d.Statements = []Statement{}
		var shares model.Ranking[*model.Query]
		for _, q := range s.Queries {
			shares.Add(q, q.Share())
		}
		for _, entry := range shares.Sorted() {
			q := entry.Key
			isSmall := entry.Amount < minStatementShare && q.Waits.Lock < thresholds.MinLockWaiters
			if len(d.Statements) < maxStatements && !isSmall {
				d.Statements = append(d.Statements, statementOf(m, q))
			}
			if q.Plan != nil && !q.Foreign && entry.Amount >= thresholds.MinIndexedShare {
				d.Indexes = rules.MergeIndexes(d.Indexes, q.Plan.Indexes)
			}
		}
		all = append(all, d)
	}
	return all
}

func statementOf(m *model.Model, q *model.Query) Statement {
	s := Statement{Text: q.Text, Share: q.Share(), EachMS: 1e3 * q.Each(), Waits: q.Waits.ScaledTo(1), Join: q.Join}
	switch {
	case q.Foreign:
		s.Sender = "other client"
	case q.IsBackground():
		s.Sender = "background"
	default:
		s.CallsPerRequest = m.QueryPerRequest(q)
		s.RowsPerRequest = s.CallsPerRequest * model.Ratio(q.Rows, q.Calls)
	}
	if len(q.Senders) > 0 {
		s.Site = m.Site(m.CallPlace(q.Senders[0].Path))
	}
	if len(q.Senders) > 0 && m.Loaded.Labelled() && !q.IsBackground() {
		s.Route = q.Senders[0].Routes.Majority()
	}
	return s
}

// databaseNotes says what each server could not show, and what that cost the diagnosis.
func databaseNotes(m *model.Model) []string {
	var notes []string
	for _, s := range m.Servers {
		for _, blindspot := range s.Blindspots {
			if text := describeBlindspot(s.Protocol, blindspot); text != "" {
				notes = append(notes, fmt.Sprintf("%s: %s", s, text))
			}
		}
		var foreign float64
		for _, q := range s.Queries {
			if q.Foreign {
				foreign += q.Share()
			}
		}
		if foreign >= thresholds.MinMachineShare {
			notes = append(notes, fmt.Sprintf("%s: %s of its time went to statements that also ran without brunt's load. They are taken "+
				"for other clients', so they get no advice, and the capacity is what they leave.", s, stats.FormatShare(foreign)))
		}
		if address := poolerBefore(m, s); address != "" && !slices.Contains(s.Blindspots, evidence.ThroughPooler) {
			notes = append(notes, fmt.Sprintf("%s: the service reaches it through %s. A wait in a pooler there shows only as a slow call.", s, address))
		}
	}
	return notes
}

// poolerBefore returns the address to which the service sends a server's statements, if that is not the server's own.
func poolerBefore(m *model.Model, s *model.Server) string {
	for _, pool := range m.PoolsOf(s) {
		if !s.IsReachedDirectly(pool) {
			return pool.Demands[0].Call.Address
		}
	}
	return ""
}

func databaseWarnings(m *model.Model) []string {
	var warnings []string
	for _, s := range m.Servers {
		isHidden := slices.Contains(s.Blindspots, evidence.HiddenSessions)
		switch {
		case isHidden && s.Protocol == evidence.ProtocolPostgres:
			warnings = append(warnings, s.String()+" hides other roles' statements from this one; grant it pg_monitor")
		case isHidden:
			warnings = append(warnings,
				s.String()+" hides other users' statements and all lock waits from this one; grant it PROCESS")
		case isUnrelated(m, s):
			warnings = append(warnings,
				s.String()+" ran none of the service's statements; check that it is the server that the service uses")
		}
	}
	return warnings
}

// isUnrelated reports whether the hooks saw many calls of a server's protocol, and the server saw none of them.
func isUnrelated(m *model.Model, s *model.Server) bool {
	var unjoined float64
	for _, call := range m.Loaded.Calls {
		if call.Protocol == s.Protocol && call.Statement != "" && m.ServerOf(call) == nil {
			unjoined += call.RoundTrips
		}
	}
	isJoined := slices.ContainsFunc(s.Queries, func(q *model.Query) bool { return q.Senders != nil })
	isCounted := !slices.Contains(s.Blindspots, evidence.NoStatementStatistics)
	return isCounted && !isJoined && unjoined*s.Seconds >= thresholds.FrequentCalls
}

func describeBlindspot(protocol string, blindspot evidence.Blindspot) string {
	isPostgres := protocol == evidence.ProtocolPostgres
	switch blindspot {
	case evidence.NoStatementStatistics:
		source := "performance_schema"
		if isPostgres {
			source = "pg_stat_statements"
		}
		return "without " + source +
			", shares are from samples of its sessions, rows are not counted, and quick statements may be missing."
	case evidence.UncountedStatements:
		return "its statistics lack some busy statements, as MariaDB's lack prepared ones. Their shares are from samples, and their rows are not counted."
	case evidence.NoPlans:
		if isPostgres {
			return "this role may not read the tables, so there are no plans, and advice on indexes is from statements' text. Grant it pg_read_all_data for plans."
		}
		return "this user may not read the tables, so there are no plans and no advice on indexes. Grant it SELECT for those."
	case evidence.NoHypotheticalIndexes:
		return "without the hypopg extension, the planner can't be asked whether it would use a new index."
	case evidence.ThroughPooler:
		return "brunt reached it through a pooler, so its samples waited for a free connection, and may miss the busiest moments. " +
			"The server's own address is better."
	case evidence.CutStatements:
		return "it keeps only the start of long statements, so those have no plan. Raise track_activity_query_size, or in MySQL max_digest_length."
	case evidence.OtherDatabase:
		return "costly statements ran in another database than the one that you named, so they have no plan."
	}
	return ""
}
