package probe

import (
	"errors"
	"math"
	"net/http"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"strconv"
	"sync"
	"time"
)

// leasedKnob goes back to its own value unless a change keeps being renewed, so
// a client that dies leaves nothing behind.
type leasedKnob struct {
	Knob
	restore func(int64) // if Set won't do

	mu       sync.Mutex
	lease    *time.Timer // guarded by mu; nil while the value is the service's own
	original int64       // guarded by mu
}

// serveKnob changes a knob on PUT, with "value" and "seconds", and restores it on DELETE.
func serveKnob(w http.ResponseWriter, r *http.Request, name string) {
	k := knobs.all()[name]
	switch {
	case k == nil:
		http.Error(w, "there is no such knob", http.StatusNotFound)
	case r.Method == http.MethodDelete:
		k.mu.Lock()
		defer k.mu.Unlock()
		k.lapse()
	case r.Method != http.MethodPut:
		w.Header().Set("Allow", "PUT, DELETE")
		http.Error(w, "PUT changes a knob, and DELETE restores it", http.StatusMethodNotAllowed)
	default:
		lease, ok := window(w, r, 30*time.Second)
		if !ok {
			return
		}
		value, err := strconv.ParseInt(r.URL.Query().Get("value"), 10, 64)
		if err == nil {
			err = k.change(value, lease)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
		}
	}
}

func (k *leasedKnob) change(value int64, lease time.Duration) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.lease == nil {
		k.original = k.Get()
	}
	if err := k.Set(value); err != nil {
		return err
	}
	if k.lease != nil {
		k.lease.Stop()
	}
	var timer *time.Timer
	timer = time.AfterFunc(lease, func() {
		k.mu.Lock()
		defer k.mu.Unlock()
		if k.lease == timer { // not renewed while this waited for the lock
			k.lapse()
		}
	})
	k.lease = timer
	return nil
}

// lapse needs k.mu.
func (k *leasedKnob) lapse() {
	if k.lease == nil {
		return
	}
	k.lease.Stop()
	k.lease = nil
	if k.restore != nil {
		k.restore(k.original)
	} else {
		k.Set(k.original)
	}
}

func (k *leasedKnob) value() int64 {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.Get()
}

func runtimeKnobs() map[string]*leasedKnob {
	knob := func(metric string, minValue, maxValue int64, set, restore func(int64)) *leasedKnob {
		return &leasedKnob{restore: restore, Knob: Knob{
			Get: func() int64 {
				sample := []metrics.Sample{{Name: metric}}
				metrics.Read(sample)
				return int64(sample[0].Value.Uint64()) // GOGC=off reads as -1
			},
			Set: func(value int64) error {
				if value < minValue || value > maxValue {
					return errors.New("the value must be from " + strconv.FormatInt(minValue, 10) + " to " +
						strconv.FormatInt(maxValue, 10))
				}
				set(value)
				return nil
			},
		}}
	}
	setPercent := func(v int64) { debug.SetGCPercent(int(v)) }
	setLimit := func(v int64) { debug.SetMemoryLimit(v) }
	// The heap that a trial grew would otherwise stay for minutes.
	shrinking := func(set func(int64)) func(int64) {
		return func(v int64) {
			set(v)
			debug.FreeOSMemory()
		}
	}
	return map[string]*leasedKnob{
		"GOGC":       knob("/gc/gogc:percent", -1, math.MaxInt32, setPercent, shrinking(setPercent)),
		"GOMEMLIMIT": knob("/gc/gomemlimit:bytes", 1<<20, math.MaxInt64, setLimit, shrinking(setLimit)),
		"GOMAXPROCS": knob("/sched/gomaxprocs:threads", 1, 1024, func(v int64) { runtime.GOMAXPROCS(int(v)) },
			func(v int64) { restoreMaxProcs(int(v)) }),
	}
}
