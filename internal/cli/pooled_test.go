package cli

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/brunt-dev/brunt/kit/probe"
)

// pooled answers in 240 ms ÷ its pool's size, which is an argument, a variable
// or a knob. At 13 it dies. /size tells the size.
func pooled() {
	var size atomic.Int64
	first, _ := strconv.ParseInt(cmp.Or(append(os.Args, "")[2], os.Getenv("POOL"), "2"), 10, 64)
	size.Store(first)
	if first == 13 {
		os.Exit(7)
	}
	probe.RegisterKnob("pool", probe.Knob{Get: size.Load, Set: func(n int64) error {
		size.Store(n)
		return nil
	}})
	mux := http.NewServeMux()
	mux.HandleFunc("/work", func(http.ResponseWriter, *http.Request) {
		time.Sleep(240 * time.Millisecond / time.Duration(size.Load()))
	})
	mux.HandleFunc("/size", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "size ", size.Load()) })
	mux.Handle("/debug/", probe.Handler(probe.Options{Token: "opensesame"}))
	http.ListenAndServe(os.Args[1], mux)
}
