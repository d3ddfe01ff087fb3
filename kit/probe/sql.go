package probe

import "database/sql"

// RegisterDB reports db's pool under name until the returned function is called.
func RegisterDB(name string, db *sql.DB) (unregister func()) {
	return RegisterPool(name, func() PoolStats {
		s := db.Stats()
		return PoolStats{Size: s.MaxOpenConnections, InUse: s.InUse, Idle: s.Idle, Waits: s.WaitCount, Waited: s.WaitDuration, Discarded: s.MaxIdleClosed}
	})
}
