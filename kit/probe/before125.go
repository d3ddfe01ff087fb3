//go:build !go1.25

package probe

import (
	"net/http"
	"runtime"
)

func serveFlight(w http.ResponseWriter, _ *http.Request) {
	http.Error(w, "the flight recorder needs Go 1.25", http.StatusNotImplemented)
}

func restoreMaxProcs(n int) { runtime.GOMAXPROCS(n) }
