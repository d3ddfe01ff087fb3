// Hubbed serves WebSockets on kit/hub, and sleeps under a lock for each message.
package main

import (
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/brunt-dev/brunt/kit/hub"
)

func main() {
	var mu sync.Mutex
	http.ListenAndServe(os.Args[1], hub.New(hub.Options[string]{OnMessage: func(c *hub.Conn[string], kind hub.Kind, data []byte) {
		mu.Lock()
		defer mu.Unlock()
		time.Sleep(2 * time.Millisecond)
		c.Send(kind, data)
	}}))
}
