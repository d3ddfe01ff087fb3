package natsrelay_test

import (
	"fmt"
	"log"

	"github.com/nats-io/nats.go"

	"github.com/brunt-dev/brunt/internal/backend/natsd"
	"github.com/brunt-dev/brunt/kit/hub"
	"github.com/brunt-dev/brunt/kit/hub/natsrelay"
)

func Example() {
	server, err := natsd.New() // in place of your own
	if err != nil {
		log.Fatal(err)
	}
	defer server.Stop()

	heard := make(chan string, 2)
	var relay *natsrelay.Relay
	for _, node := range []string{"first", "second"} {
		conn, err := nats.Connect(server.URL(), nats.NoEcho())
		if err != nil {
			log.Fatal(err)
		}
		defer conn.Close()
		// A service gives its hub's Publish as Deliver.
		deliver := func(room string, _ hub.Kind, data []byte) error {
			heard <- fmt.Sprintf("the %s node has %s for the %s", node, data, room)
			return nil
		}
		relay, err = natsrelay.Start(conn, natsrelay.Options{Deliver: deliver})
		if err != nil {
			log.Fatal(err)
		}
		defer relay.Stop()
	}
	relay.Publish("lobby", hub.Text, []byte("hello"))
	fmt.Println(<-heard)
	fmt.Println(<-heard)
	// Output:
	// the second node has hello for the lobby
	// the first node has hello for the lobby
}
