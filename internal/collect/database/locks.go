package database

import (
	"cmp"
	"slices"

	"github.com/brunt-dev/brunt/internal/diagnose/golang"
	"github.com/brunt-dev/brunt/internal/evidence"
	"github.com/brunt-dev/brunt/internal/sqltext"
)

const (
	// maxHistory is how many statements of an open transaction are remembered.
	maxHistory = 16
	// maxLockWaits is how many pairs of a waiter and a holder are kept.
	maxLockWaits = 20
)

// lockTracker works out which statements took the locks that sessions wait for. A server shows only what a lock's
// holder is doing now, which is often a later statement of its transaction, or nothing.
type lockTracker struct {
	// history has the statements that each session has been seen to run in its open transaction.
	history map[int64]transaction
	waits   map[lockPair]*evidence.LockWait
}

type transaction struct {
	id         string
	statements []string
}

type lockPair struct{ waiter, holder, kind string }

func (t *lockTracker) add(sample Sample) {
	sessions := map[int64]*Session{}
	history := map[int64]transaction{}
	for i, session := range sample.Sessions {
		sessions[session.ID] = &sample.Sessions[i]
		open := t.history[session.ID]
		if open.id != session.Transaction && session.Transaction != "" {
			open = transaction{id: session.Transaction}
		}
		isNew := session.Normalized != "" && !slices.Contains(open.statements, session.Normalized)
		if isNew && len(open.statements) < maxHistory {
			open.statements = append(open.statements, session.Normalized)
		}
		history[session.ID] = open
	}
	t.history = history
	for _, waiter := range sample.Sessions {
		if len(waiter.BlockedBy) > 0 && waiter.Normalized != "" {
			t.count(waiter, sessions)
		}
	}
}

func (t *lockTracker) count(waiter Session, sessions map[int64]*Session) {
	last, holder := headOfQueue(&waiter, sessions)
	pair := lockPair{waiter: waiter.Normalized, kind: waiter.LockKind}
	if holder != nil {
		pair.holder = t.lockingStatement(holder, last)
	}
	if t.waits == nil {
		t.waits = map[lockPair]*evidence.LockWait{}
	}
	if t.waits[pair] == nil {
		t.waits[pair] = &evidence.LockWait{Waiter: pair.waiter, Holder: pair.holder, Kind: pair.kind}
	}
	wait := t.waits[pair]
	wait.Sessions++
	switch {
	case holder == nil:
	case !holder.Running:
		wait.HolderIdle++
	case holder.Wait == evidence.OnCommit:
		wait.HolderCommitting++
	}
}

// headOfQueue follows a chain of waits. It returns the last session that waits, and the one that this waits for, which
// is nil if it has gone.
func headOfQueue(waiter *Session, sessions map[int64]*Session) (last, holder *Session) {
	// A deadlock is a cycle, so the walk is bounded.
	for range len(sessions) {
		var next *Session
		for _, id := range waiter.BlockedBy {
			if blocker := sessions[id]; blocker != nil && (next == nil || len(blocker.BlockedBy) == 0) {
				next = blocker
			}
		}
		if next == nil || len(next.BlockedBy) == 0 {
			return waiter, next
		}
		waiter = next
	}
	return waiter, nil
}

// lockingStatement returns the statement with which a holder took the lock that a waiter wants. It is empty if the
// holder was seen to run none that could have, as when that statement was quick.
func (t *lockTracker) lockingStatement(holder, waiter *Session) string {
	for _, statement := range t.history[holder.ID].statements {
		if statement == waiter.Normalized || golang.MayBlock(statement, waiter.Normalized) {
			return statement
		}
	}
	if waiter.LockKind == "table" {
		return holder.Normalized
	}
	return ""
}

// reduce divides each statement's lock waits among their holders, in proportion to the sightings.
func (t *lockTracker) reduce(statements []evidence.Statement) []evidence.LockWait {
	samplesSeen := map[string]float64{}
	for pair, wait := range t.waits {
		samplesSeen[pair.waiter] += wait.Sessions
	}
	var all []evidence.LockWait
	for _, counted := range t.waits {
		key := sqltext.Key(counted.Waiter)
		i := slices.IndexFunc(statements, func(s evidence.Statement) bool { return sqltext.Key(s.Text) == key })
		if i < 0 {
			continue
		}
		wait := *counted
		wait.Waiter = statements[i].Text
		wait.HolderIdle /= counted.Sessions
		wait.HolderCommitting /= counted.Sessions
		wait.Sessions = statements[i].Waits.Lock * counted.Sessions / samplesSeen[counted.Waiter]
		all = append(all, wait)
	}
	slices.SortFunc(all, func(a, b evidence.LockWait) int {
		return cmp.Or(cmp.Compare(b.Sessions, a.Sessions),
			cmp.Compare(a.Waiter, b.Waiter), cmp.Compare(a.Holder, b.Holder))
	})
	return all[:min(len(all), maxLockWaits)]
}
