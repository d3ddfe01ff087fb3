// Chat has rooms, presence, direct messages and recent history, with a web page. See README.md.
package main

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"net"
	"net/http"
	"time"

	"github.com/brunt-dev/brunt/examples/internal/service"
)

type config struct {
	preset    string
	nats      string
	heartbeat time.Duration
}

func main() { service.Main("chat", run) }

func run(ctx context.Context, arguments []string) error {
	var c config
	var address string
	flags := service.NewFlags("chat [FLAGS]   serves rooms, and a page for them")
	flags.Listen(&address, "127.0.0.1:8080")
	flags.Choice(&c.preset, "preset", "on kit/hub, or with two goroutines for each connection", "tuned", "first-draft")
	flags.StringVar(&c.nats, "nats", "", "the `URL` of a NATS server, through which several nodes share their rooms")
	flags.DurationVar(&c.heartbeat, "heartbeat", 30*time.Second,
		"how long either side is silent before it is asked for a sign of life")
	if err := flags.Read(arguments); err != nil {
		return err
	} else if c.heartbeat < 100*time.Millisecond || c.heartbeat > time.Hour {
		return service.UsageError("--heartbeat is from 100ms to 1h")
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	return serve(ctx, listener, c)
}

var presets = map[string]func(*chat) sockets{"first-draft": newFirstDraft, "tuned": newTuned}

// goodbyeWait is how long a user has to answer at a shutdown, before being cut off.
const goodbyeWait = 2 * time.Second

// serve runs until ctx ends, and then sees its users out.
func serve(ctx context.Context, listener net.Listener, c config) error {
	defer listener.Close()
	rooms := newChat(c.heartbeat, presets[c.preset])
	if c.nats != "" {
		leave, err := rooms.joinCluster(c.nats)
		if err != nil {
			return errors.Join(err, rooms.sockets.shutdown(ctx))
		}
		defer leave()
	}
	server := &http.Server{
		Handler:        routes(rooms),
		ReadTimeout:    service.Patience,
		WriteTimeout:   service.Patience,
		MaxHeaderBytes: 32 << 10,
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	log.Printf("Chat (%s) is at http://%s", c.preset, listener.Addr())
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	listener.Close()
	ctx, cancel := context.WithTimeout(context.Background(), service.Patience)
	defer cancel()
	if rooms.sockets.shutdown(ctx) != nil {
		log.Print("Some users did not answer the goodbye, and were cut off.")
	}
	server.Close()
	return nil
}

//go:embed page/*.html page/*.js page/*.css
var embedded embed.FS

func routes(rooms *chat) http.Handler {
	page, _ := fs.Sub(embedded, "page")
	mux := http.NewServeMux()
	mux.Handle("GET /ws", rooms.sockets)
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", "default-src 'self'; img-src data:; frame-ancestors 'none'")
		http.FileServerFS(page).ServeHTTP(w, r)
	})
	return mux
}
