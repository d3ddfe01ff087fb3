package probe

import (
	"database/sql"
	"errors"
	"math"
	"reflect"
	"sync"
	"time"
)

// RegisterDB reports db's pool under name until the returned function is called.
// It also offers the knobs name.open, name.idle and name.lifetime (in seconds).
// Call it once the pool's own limits are set.
func RegisterDB(name string, db *sql.DB) (unregister func()) {
	limits := &dbLimits{db: db}
	return limits.register(name)
}

func (l *dbLimits) register(name string) (unregister func()) {
	db := l.db
	undo := []func(){
		RegisterPool(name, func() PoolStats { return StatsOfDB(db) }),
	}
	// A limit that can't be read couldn't be put back.
	if l.field("maxIdleCount").CanInt() && l.field("maxLifetime").CanInt() {
		undo = append(undo,
			RegisterKnob(name+".open", l.knob(func() int64 { return int64(db.Stats().MaxOpenConnections) }, l.setOpen)),
			RegisterKnob(name+".idle", l.knob(l.idle, l.setIdle)),
			RegisterKnob(name+".lifetime", l.knob(l.lifetime, l.setLifetime)))
	}
	return func() {
		for _, do := range undo {
			do()
		}
	}
}

// StatsOfDB is what RegisterDB reports.
func StatsOfDB(db *sql.DB) PoolStats {
	s := db.Stats()
	return PoolStats{
		Size:      s.MaxOpenConnections,
		InUse:     s.InUse,
		Idle:      s.Idle,
		Waits:     s.WaitCount,
		Waited:    s.WaitDuration,
		Discarded: s.MaxIdleClosed,
	}
}

// dbLimits changes a pool's limits so that they can be put back in any order,
// though database/sql lowers the idle one for good along with the open one.
type dbLimits struct {
	db *sql.DB
	// dbLock is database/sql's own lock, which only the hooks of `brunt --build` can reach. They register a
	// pool as soon as it is open, when the service may still be setting its limits.
	dbLock sync.Locker

	mu          sync.Mutex
	clippedIdle int64         // guarded by mu; the idle limit, while the open one holds it down
	exact       time.Duration // guarded by mu; a lifetime that whole seconds can't express
}

// field reads what database/sql has a setter for, and no getter.
func (l *dbLimits) field(name string) reflect.Value {
	return reflect.ValueOf(l.db).Elem().FieldByName(name)
}

func (l *dbLimits) read(name string) int64 {
	if l.dbLock != nil {
		l.dbLock.Lock()
		defer l.dbLock.Unlock()
	}
	return l.field(name).Int()
}

func (l *dbLimits) knob(get func() int64, set func(int64)) Knob {
	return Knob{
		Get: func() int64 {
			l.mu.Lock()
			defer l.mu.Unlock()
			return get()
		},
		Set: func(value int64) error {
			if value < 0 || value > math.MaxInt32 {
				return errors.New("the value must be from 0 to 2147483647")
			}
			l.mu.Lock()
			defer l.mu.Unlock()
			set(value)
			return nil
		},
	}
}

func (l *dbLimits) idle() int64 {
	const byDefault = 2
	switch count := l.read("maxIdleCount"); {
	case l.clippedIdle > 0:
		return l.clippedIdle
	case count == 0:
		return byDefault
	default:
		return max(count, 0)
	}
}

func (l *dbLimits) setIdle(count int64) {
	l.db.SetMaxIdleConns(int(count))
	l.clippedIdle = 0
	if l.idle() < count {
		l.clippedIdle = count
	}
}

func (l *dbLimits) setOpen(count int64) {
	idle := l.idle()
	l.db.SetMaxOpenConns(int(count))
	l.setIdle(idle)
}

func wholeSeconds(d time.Duration) int64 { return int64((d + time.Second - 1) / time.Second) }

func (l *dbLimits) lifetime() int64 {
	d := time.Duration(l.read("maxLifetime"))
	if d%time.Second != 0 {
		l.exact = d
	}
	return wholeSeconds(d)
}

func (l *dbLimits) setLifetime(seconds int64) {
	if l.exact != 0 && seconds == wholeSeconds(l.exact) {
		l.db.SetConnMaxLifetime(l.exact)
		return
	}
	l.db.SetConnMaxLifetime(time.Duration(seconds) * time.Second)
}
