package hub_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/gorilla/websocket"

	"github.com/brunt-dev/brunt/kit/hub"
)

func Example() {
	type user struct{ name string }
	var h *hub.Hub[user]
	h = hub.New(hub.Options[user]{
		Authenticate: func(r *http.Request) (user, error) {
			if name, _, ok := r.BasicAuth(); ok { // and check the password
				return user{name}, nil
			}
			return user{}, hub.Refusal{Status: http.StatusUnauthorized, Message: "Who are you?"}
		},
		OnOpen: func(c *hub.Conn[user]) { c.Join("lobby") },
		OnMessage: func(c *hub.Conn[user], kind hub.Kind, data []byte) {
			h.Publish("lobby", kind, fmt.Appendf(nil, "%s: %s", c.Data.name, data))
		},
		OnClose: func(c *hub.Conn[user], how hub.Closure) { fmt.Println(c.Data.name, "left with", how.Code) },
	})
	server := httptest.NewServer(h)
	defer server.Close()

	client, _, err := websocket.DefaultDialer.Dial("ws"+strings.TrimPrefix(server.URL, "http"), http.Header{"Authorization": {"Basic Z3Vlc3Q6"}})
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
	client.WriteMessage(websocket.TextMessage, []byte("hello"))
	_, message, _ := client.ReadMessage()
	fmt.Printf("%s\n", message)

	go client.ReadMessage() // which answers the Close frame
	h.Shutdown(context.Background(), 0)
	// Output:
	// guest: hello
	// guest left with 1001
}
