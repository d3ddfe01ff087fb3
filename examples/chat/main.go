// Chat has rooms, presence, direct messages and recent history, with a web page. See README.md.
package main

import (
	"context"
	"embed"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"
)

type config struct {
	preset    string
	nats      string
	heartbeat time.Duration
}

func main() {
	log.SetFlags(0)
	var c config
	listen := flag.String("listen", "127.0.0.1:8080", "the address to serve at")
	flag.StringVar(&c.preset, "preset", "tuned", "tuned, on kit/hub; or first-draft, with two goroutines for each connection")
	flag.StringVar(&c.nats, "nats", "", "the URL of a NATS server, through which several nodes share their rooms")
	flag.DurationVar(&c.heartbeat, "heartbeat", 30*time.Second, "how long either side is silent before it is asked for a sign of life")
	flag.Parse()
	if presets[c.preset] == nil || c.heartbeat < 100*time.Millisecond || c.heartbeat > time.Hour || flag.NArg() > 0 {
		log.Print("chat: --preset is first-draft or tuned, --heartbeat is from 100ms to 1h, and there are no other arguments")
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // so that a second signal ends it at once
	listener, err := net.Listen("tcp", *listen)
	if err == nil {
		err = serve(ctx, listener, c)
	}
	if err != nil {
		log.Fatal("chat: ", err)
	}
}

var presets = map[string]func(*chat) sockets{"first-draft": newFirstDraft, "tuned": newTuned}

// serve runs until ctx ends, and then sees its users out.
func serve(ctx context.Context, listener net.Listener, c config) error {
	defer listener.Close()
	service := newChat(c.heartbeat, presets[c.preset])
	if c.nats != "" {
		leave, err := service.joinCluster(c.nats)
		if err != nil {
			return errors.Join(err, service.sockets.shutdown(ctx))
		}
		defer leave()
	}
	server := &http.Server{Handler: routes(service), ReadTimeout: 10 * time.Second, WriteTimeout: 10 * time.Second, MaxHeaderBytes: 32 << 10}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	log.Printf("Chat (%s) is at http://%s", c.preset, listener.Addr())
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	listener.Close()
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	if service.sockets.shutdown(ctx) != nil {
		log.Print("Some users did not answer the goodbye, and were cut off.")
	}
	server.Close()
	return nil
}

//go:embed page/*.html page/*.js page/*.css
var embedded embed.FS

func routes(service *chat) http.Handler {
	page, _ := fs.Sub(embedded, "page")
	mux := http.NewServeMux()
	mux.Handle("GET /ws", service.sockets)
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", "default-src 'self'; img-src data:; frame-ancestors 'none'")
		http.FileServerFS(page).ServeHTTP(w, r)
	})
	return mux
}
