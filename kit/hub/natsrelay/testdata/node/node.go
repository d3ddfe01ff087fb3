// Package node is the body of the test programs, which differ only in their import paths.
package node

import (
	"bufio"
	"fmt"
	"log"
	"os"

	"github.com/nats-io/nats.go"

	"github.com/brunt-dev/brunt/kit/hub"
	"github.com/brunt-dev/brunt/kit/hub/natsrelay"
)

// Run joins the NATS server in the first argument with no Subject. It publishes each line of its input, and prints
// each message that is delivered.
func Run() {
	conn, err := nats.Connect(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	deliver := func(_ string, _ hub.Kind, data []byte) error {
		_, err := fmt.Printf("%s\n", data)
		return err
	}
	relay, err := natsrelay.Start(conn, natsrelay.Options{Deliver: deliver})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("ready")
	for input := bufio.NewScanner(os.Stdin); input.Scan(); {
		relay.Publish("lobby", hub.Text, input.Bytes())
	}
}
