//go:build go1.25

package probe

import (
	"bytes"
	"net/http"
	"runtime"
	"runtime/trace"
	"sync"
	"time"
)

var flight struct {
	sync.Mutex
	recorder *trace.FlightRecorder // nil while off
	until    time.Time
}

// serveFlight keeps the last seconds of the execution trace: POST switches that
// on for a lease, or renews it, and GET returns them.
func serveFlight(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodPost {
		if lease, ok := window(w, r, time.Minute); ok {
			if err := leaseFlight(lease); err != nil {
				http.Error(w, err.Error(), http.StatusConflict)
			}
		}
		return
	}
	// Into memory first, so that a slow client can't keep the recorder on.
	var snapshot bytes.Buffer
	flight.Lock()
	if flight.recorder != nil {
		flight.recorder.WriteTo(&snapshot)
	}
	flight.Unlock()
	if snapshot.Len() == 0 {
		http.Error(w, "the flight recorder is off; POST here to switch it on", http.StatusConflict)
		return
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	snapshot.WriteTo(w)
}

func leaseFlight(lease time.Duration) error {
	flight.Lock()
	defer flight.Unlock()
	if flight.recorder == nil {
		recorder := trace.NewFlightRecorder(trace.FlightRecorderConfig{MinAge: 3 * time.Second, MaxBytes: 16 << 20})
		if err := recorder.Start(); err != nil {
			return err
		}
		flight.recorder = recorder
	}
	flight.until = time.Now().Add(lease)
	time.AfterFunc(lease, func() {
		flight.Lock()
		defer flight.Unlock()
		if flight.recorder != nil && !time.Now().Before(flight.until) {
			flight.recorder.Stop()
			flight.recorder = nil
		}
	})
	return nil
}

// restoreMaxProcs also lets the runtime follow the container's limit again, if it did.
func restoreMaxProcs(n int) {
	runtime.SetDefaultGOMAXPROCS()
	if runtime.GOMAXPROCS(0) != n {
		runtime.GOMAXPROCS(n)
	}
}
