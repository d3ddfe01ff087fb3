package probe

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"testing"
	"time"
)

type noDatabase struct{}

func (noDatabase) Connect(context.Context) (driver.Conn, error) { return nil, errors.New("none") }
func (noDatabase) Driver() driver.Driver                        { return nil }

func TestAPoolsLimitsGoBackInAnyOrder(t *testing.T) {
	for _, order := range [][]string{{"open", "idle", "lifetime"}, {"lifetime", "idle", "open"}} {
		db := sql.OpenDB(noDatabase{})
		db.SetMaxOpenConns(20)
		db.SetMaxIdleConns(10)
		db.SetConnMaxLifetime(1500 * time.Millisecond)
		unregister, limits := RegisterDB("main", db), dbLimits{db: db}
		state := func() [3]int64 {
			return [3]int64{int64(db.Stats().MaxOpenConnections), limits.field("maxIdleCount").Int(), limits.field("maxLifetime").Int()}
		}
		before := state()
		for name, value := range map[string]int64{"open": 3, "idle": 7, "lifetime": 60} {
			if err := knobs.all()["main."+name].change(value, time.Minute); err != nil {
				t.Fatal(err)
			}
		}
		if got := state(); got != [3]int64{3, 3, int64(time.Minute)} {
			t.Errorf("changed to %v", got)
		}
		for _, name := range order {
			knobs.all()["main."+name].lapse()
		}
		if got := state(); got != before {
			t.Errorf("restored by %v to %v, want %v", order, got, before)
		}
		unregister()
		if knobs.all()["main.open"] != nil {
			t.Error("a knob outlived its pool")
		}
		db.Close()
	}
}
