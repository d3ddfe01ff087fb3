package governor

import (
	"runtime"
	"runtime/debug"
	"testing"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var sink []byte

func settings() (percent, limit int64) {
	r := newGauges(Options{}).read()
	return r.percent, r.limit
}

// until does something again and again, until the condition holds.
func until(t *testing.T, what string, do func(), holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); do() {
		if time.Now().After(deadline) {
			t.Fatal("it never happened that ", what)
		}
	}
}

func churn() {
	for range 1000 {
		sink = make([]byte, 8<<10)
	}
}

func rest() { time.Sleep(10 * time.Millisecond) }

func TestOnTheRealRuntime(t *testing.T) {
	g := Start(Options{Budget: 1024 * mib, Quiet: time.Second})
	defer g.Stop()
	raised := func() bool { percent, _ := settings(); return percent > usualPercent }
	until(t, "GOGC rose", churn, raised)
	if _, limit := settings(); limit > 960*mib || limit < 100*mib {
		t.Errorf("the limit is %d", limit)
	}
	until(t, "GOGC came back", rest, func() bool { return !raised() })
	until(t, "GOGC rose again", churn, raised)
	g.Stop()
	if percent, limit := settings(); percent != usualPercent || limit != noLimit {
		t.Errorf("after Stop: %d, %d", percent, limit)
	}
}

func TestTheUsersSettingsStay(t *testing.T) {
	t.Setenv("GOGC", "100")
	g := Start(Options{Budget: 1024 * mib})
	defer g.Stop()
	defer debug.SetMemoryLimit(noLimit)
	debug.SetMemoryLimit(777 * mib)
	until(t, "collection was costly", churn, func() bool { s := g.Stats(); return s.Cost > costly && s.Limit == 777*mib })
	g.Stop()
	if percent, limit := settings(); percent != usualPercent || limit != 777*mib {
		t.Errorf("%d, %d", percent, limit)
	}
}

func TestPressureEndsEvenIfNothingAllocates(t *testing.T) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(100 * mib))
	changes := make(chan bool, 10)
	g := Start(Options{OnPressure: func(on bool) { changes <- on }})
	defer g.Stop()
	sink = make([]byte, 95*mib)
	runtime.GC()
	until(t, "pressure began", rest, g.Pressure)
	sink = nil
	until(t, "pressure ended", rest, func() bool { return !g.Pressure() })
	if !<-changes || <-changes {
		t.Error("OnPressure was told otherwise")
	}
}
