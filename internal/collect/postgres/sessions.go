package postgres

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/brunt-dev/brunt/internal/collect/database"
	"github.com/brunt-dev/brunt/internal/evidence"
)

// listSessions reads the function behind pg_stat_activity, which spares the server from planning that view's joins.
const listSessions = `SELECT pid, datid, usesysid, backend_type, state, wait_event_type, wait_event, xact_start,
	CASE WHEN state IS DISTINCT FROM 'idle' THEN query END, %s, pid = pg_backend_pid()
	FROM pg_stat_get_activity(NULL) WHERE datid IS NOT NULL`

// Asking who blocks a session takes all of the lock manager's own locks. So it is asked only of those who wait for a
// lock's holder, and of a few of those who wait behind them in a row's queue.
const listBlockers = `CASE WHEN wait_event_type = 'Lock' AND (wait_event <> 'tuple' OR random() < 0.25) THEN pg_blocking_pids(pid) END`

// Sample implements database.SQLServer.
func (s *Server) Sample(ctx context.Context, withLocks bool) (database.Sample, error) {
	blockers := "NULL"
	if withLocks {
		blockers = listBlockers
	}
	rows, err := s.query(ctx, fmt.Sprintf(listSessions, blockers))
	sample := database.Sample{SeesLockWaits: true}
	var clients []client
	for _, r := range rows {
		kind, state := r.text(3), r.text(4)
		// A role that may not see a session gets little but its database and its user. A parallel worker that has just
		// ended has no kind either, so the text must say so too.
		isHidden := kind == "" && r.text(2) != "" && r.text(8) == "<insufficient privilege>"
		sample.Hidden = sample.Hidden || isHidden
		if kind == "client backend" || isHidden {
			clients = append(clients, client{database: r.text(1), role: r.text(2)})
		}
		isWorking := kind == "client backend" || kind == "parallel worker"
		isInUse := state == "active" || strings.HasPrefix(state, "idle in")
		if isWorking && r.text(10) != "t" && isInUse {
			sample.Sessions = append(sample.Sessions, s.sessionOf(r))
		}
	}
	sample.Connections = s.limits.nearest(clients)
	return sample, err
}

func (s *Server) sessionOf(r row) database.Session {
	// The server cuts a text at a whole character.
	const maxCharacterBytes = 4
	raw := r.text(8)
	session := database.Session{
		ID:          int64(r.number(0)),
		Transaction: r.text(7),
		// Between the messages of one statement, a session is active while it waits for its client.
		Running: r.text(4) == "active" && r.text(6) != "ClientRead",
		Wait:    waitOf(r.text(5), r.text(6)),
		Text: database.Text{
			Raw:       raw,
			Cut:       len(raw) > s.maxTextBytes-maxCharacterBytes,
			Elsewhere: r.text(1) != s.databaseID,
		},
	}
	if !strings.Contains(raw, database.Mark) {
		session.Normalized = normalize(raw)
	}
	if session.Wait == evidence.OnLock {
		session.LockKind = lockKindOf(r.text(6))
	}
	for pid := range strings.SplitSeq(strings.Trim(r.text(9), "{}"), ",") {
		if id, err := strconv.ParseInt(pid, 10, 64); err == nil {
			session.BlockedBy = append(session.BlockedBy, id)
		}
	}
	return session
}

func waitOf(class, event string) evidence.Wait {
	switch {
	case class == "":
		return evidence.OnCPU
	case class == "Lock" && event != "extend":
		return evidence.OnLock
	case strings.HasPrefix(strings.ToUpper(event), "WAL"), event == "SyncRep":
		return evidence.OnCommit
	case strings.HasPrefix(strings.ToUpper(event), "BUFFILE"):
		return evidence.OnTempFile
	case class == "IO":
		return evidence.OnDisk
	case class == "Client":
		return evidence.OnClient
	case class == "LWLock", class == "IPC":
		// These are waits for another of the server's processes, which is computing or waiting for a core.
		return evidence.OnCPU
	}
	return evidence.OnOther
}

func lockKindOf(event string) string {
	switch event {
	case "relation":
		return "table"
	case "advisory":
		return "advisory"
	}
	return "row"
}

// client is a connection, by the ids of its database and its role.
type client struct{ database, role string }

// connectionLimits has the server's limit, and those of the roles and databases that have their own, by id.
type connectionLimits struct {
	server           float64
	roles, databases map[string]float64
}

const listLimits = `SELECT 'server', 0::oid, current_setting('max_connections')::int
		- current_setting('superuser_reserved_connections')::int - coalesce(current_setting('reserved_connections', true)::int, 0)
	UNION ALL SELECT 'role', oid, rolconnlimit FROM pg_roles WHERE rolconnlimit > 0 AND NOT rolsuper
	UNION ALL SELECT 'database', oid, datconnlimit FROM pg_database WHERE datconnlimit > 0`

func (s *Server) learnLimits(ctx context.Context) error {
	rows, err := s.query(ctx, listLimits)
	s.limits = connectionLimits{roles: map[string]float64{}, databases: map[string]float64{}}
	for _, r := range rows {
		switch r.text(0) {
		case "server":
			s.limits.server = r.number(2)
		case "role":
			s.limits.roles[r.text(1)] = r.number(2)
		case "database":
			s.limits.databases[r.text(1)] = r.number(2)
		}
	}
	return err
}

// nearest returns the limit that has the least room left.
func (l connectionLimits) nearest(clients []client) evidence.Connections {
	byRole, byDatabase := map[string]float64{}, map[string]float64{}
	for _, c := range clients {
		byRole[c.role]++
		byDatabase[c.database]++
	}
	nearest := evidence.Connections{Peak: float64(len(clients)), Limit: l.server, Setting: "max_connections"}
	consider := func(open, limits map[string]float64, setting string) {
		for id, count := range open {
			// A role with one connection may be brunt's own.
			if limit := limits[id]; limit > 0 && count > 1 && limit-count < nearest.Limit-nearest.Peak {
				nearest = evidence.Connections{Peak: count, Limit: limit, Setting: setting}
			}
		}
	}
	consider(byRole, l.roles, "the role's CONNECTION LIMIT")
	consider(byDatabase, l.databases, "the database's CONNECTION LIMIT")
	return nearest
}
