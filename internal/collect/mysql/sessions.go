package mysql

import (
	"context"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/collect/database"
	"github.com/brunt-dev/brunt/internal/evidence"
)

// The process list does not show that a statement waits for a row. InnoDB's list of transactions does. Of a queue for
// one row, only the waits for the transaction that holds it are listed, since all of them are many more.
const (
	listTransactions = `SELECT trx_mysql_thread_id id, trx_id transaction, trx_state state, trx_query query
		FROM information_schema.innodb_trx`
	listMariaDBWaits = `SELECT requesting_trx_id waiter, blocking_trx_id holder FROM information_schema.innodb_lock_waits
		WHERE blocking_trx_id NOT IN (SELECT requesting_trx_id FROM information_schema.innodb_lock_waits) LIMIT 500`
	listMySQLWaits = `SELECT requesting_engine_transaction_id waiter, blocking_engine_transaction_id holder
		FROM performance_schema.data_lock_waits LIMIT 500`
)

// Sample implements database.SQLServer. SHOW is far cheaper than information_schema.processlist, which goes through a
// temporary table on disk.
func (s *Server) Sample(ctx context.Context, withLocks bool) (database.Sample, error) {
	rows, err := s.query(ctx, "SHOW FULL PROCESSLIST")
	if err != nil {
		return database.Sample{}, err
	}
	sample := database.Sample{Hidden: !s.seesAll}
	byUser := map[string]float64{}
	var clients float64
	for _, r := range rows {
		command := r["command"]
		if command == "Daemon" || r["user"] == "system user" {
			continue
		}
		clients++
		byUser[r["user"]]++
		if r["id"] == s.sessionID {
			continue
		}
		session := database.Session{ID: int64(r.number("id"))}
		isStatement := command == "Query" || command == "Execute" || command == "Prepare"
		if isStatement && !strings.Contains(r["info"], database.Mark) {
			session.Running, session.Text = true, s.textOf(r["info"], r["db"])
			session.Wait, session.LockKind = waitOf(r["state"], session.Normalized)
		}
		sample.Sessions = append(sample.Sessions, session)
	}
	sample.Connections = s.againstServerLimit(clients)
	for _, count := range byUser {
		if s.perUserLimit > 0 && s.perUserLimit-count < sample.Connections.Limit-sample.Connections.Peak {
			sample.Connections = evidence.Connections{
				Peak:    count,
				Limit:   s.perUserLimit,
				Setting: "max_user_connections",
			}
		}
	}
	if withLocks && s.seesAll {
		sample.SeesLockWaits = true
		err = s.addRowLocks(ctx, sample.Sessions)
		addTableLocks(sample.Sessions)
	}
	return sample, err
}

func (s *Server) againstServerLimit(open float64) evidence.Connections {
	return evidence.Connections{Peak: open, Limit: s.serverLimit, Setting: "max_connections"}
}

func waitOf(state, statement string) (wait evidence.Wait, lockKind string) {
	state = strings.ToLower(state)
	switch {
	case state == "user lock":
		return evidence.OnLock, "advisory"
	case strings.HasPrefix(state, "waiting for table"):
		return evidence.OnLock, "table"
	case strings.Contains(state, "commit"), state == "query end", strings.EqualFold(statement, "COMMIT"):
		return evidence.OnCommit, ""
	case state == "writing to net", state == "sending to client":
		return evidence.OnClient, ""
	case strings.Contains(state, "on disk"), strings.Contains(state, "converting heap"):
		return evidence.OnTempFile, ""
	case state == "user sleep":
		return evidence.OnOther, ""
	}
	return evidence.OnCPU, ""
}

func (s *Server) addRowLocks(ctx context.Context, sessions []database.Session) error {
	transactions, err := s.query(ctx, listTransactions)
	if err != nil {
		return err
	}
	byTransaction := map[string]*database.Session{}
	anyWaits := false
	for _, r := range transactions {
		i := slices.IndexFunc(sessions, func(session database.Session) bool {
			return session.ID == int64(r.number("id"))
		})
		if i < 0 {
			continue
		}
		session := &sessions[i]
		session.Transaction = r["transaction"]
		byTransaction[r["transaction"]] = session
		if r["state"] != "LOCK WAIT" {
			continue
		}
		anyWaits = true
		if !session.Running { // It has begun to wait since the process list was read.
			session.Running, session.Text = true, s.textOf(r["query"], "")
		}
		session.Wait, session.LockKind = evidence.OnLock, "row"
	}
	if !anyWaits {
		return nil
	}
	list := listMySQLWaits
	if s.isMariaDB {
		list = listMariaDBWaits
	}
	// A user without this table's privilege still learns who waits.
	waits, _ := s.query(ctx, list)
	for _, r := range waits {
		waiter, holder := byTransaction[r["waiter"]], byTransaction[r["holder"]]
		if waiter != nil && holder != nil && waiter.Wait == evidence.OnLock {
			waiter.BlockedBy = append(waiter.BlockedBy, holder.ID)
		}
	}
	// The holder of a hot row changes from one read to the next.
	const unknownHolder = -1
	for _, session := range byTransaction {
		if session.LockKind == "row" && session.BlockedBy == nil {
			session.BlockedBy = []int64{unknownHolder}
		}
	}
	return nil
}

// addTableLocks supposes that a session which locks or alters a table is what those who wait for one wait for.
func addTableLocks(sessions []database.Session) {
	holder := int64(-1)
	for _, session := range sessions {
		verb, _, _ := strings.Cut(strings.ToUpper(session.Normalized), " ")
		if slices.Contains([]string{"LOCK", "ALTER", "TRUNCATE", "OPTIMIZE", "RENAME", "FLUSH"}, verb) {
			holder = session.ID
		}
	}
	for i, session := range sessions {
		if session.Wait == evidence.OnLock && session.LockKind != "row" && session.ID != holder {
			sessions[i].BlockedBy = []int64{holder}
		}
	}
}
