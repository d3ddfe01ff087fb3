package probe_test

import (
	"fmt"
	"log"
	"net/http"
	"sync/atomic"

	"github.com/brunt-dev/brunt/kit/probe"
)

func ExampleStart() {
	// A service would name a port, such as ":6060", and give that to brunt's --pprof.
	server, err := probe.Start(":0", probe.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer server.Close()

	response, err := http.Get("http://" + server.Addr().String() + "/debug/brunt/state")
	if err != nil {
		log.Fatal(err)
	}
	defer response.Body.Close()
	fmt.Println(response.Status)
	// Output: 200 OK
}

func ExampleMiddleware() {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /profiles/{id}", func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.PathValue("id")) })
	log.Fatal(http.ListenAndServe("127.0.0.1:8080", probe.Middleware(mux)))
}

func ExampleRegisterKnob() {
	var batchSize atomic.Int64
	batchSize.Store(100)
	unregister := probe.RegisterKnob("batch-size", probe.Knob{
		Get: batchSize.Load,
		Set: func(n int64) error {
			if n < 1 {
				return fmt.Errorf("a batch of %d is too small", n)
			}
			batchSize.Store(n)
			return nil
		},
	})
	defer unregister()
}

func ExampleRegisterPool() {
	slots := make(chan struct{}, 8)
	unregister := probe.RegisterPool("thumbnails", func() probe.PoolStats {
		return probe.PoolStats{Size: cap(slots), InUse: len(slots)}
	})
	defer unregister()
}
