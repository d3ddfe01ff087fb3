package main

import (
	"context"
	"io"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/valyala/fasthttp"

	"github.com/brunt-dev/brunt/examples/internal/service"
)

const jsonType = "application/json; charset=utf-8"

func init() { gin.SetMode(gin.ReleaseMode) }

// serve runs until ctx ends.
func serve(ctx context.Context, listener net.Listener, c config, logs io.Writer) error {
	g := newGreeter(c, logs)
	switch c.router {
	case "fasthttp":
		return serveFast(ctx, listener, g)
	case "mux":
		mux := http.NewServeMux()
		mux.HandleFunc("GET /hello", g.handlerFunc())
		mux.HandleFunc("GET /healthz", healthy)
		return service.Serve(ctx, listener, mux)
	}
	engine := gin.New()
	if c.router == "gin-default" { // what gin.Default adds
		engine.Use(gin.LoggerWithWriter(logs), gin.Recovery())
	}
	engine.Match([]string{http.MethodGet, http.MethodHead}, "/hello", gin.WrapF(g.handlerFunc()))
	engine.GET("/healthz", gin.WrapF(healthy))
	return service.Serve(ctx, listener, engine)
}

func healthy(w http.ResponseWriter, _ *http.Request) { io.WriteString(w, "ok\n") }

func (g *greeter) handlerFunc() http.HandlerFunc {
	contentType := []string{jsonType} // shared, as Gin's own is
	response := func(w http.ResponseWriter, r *http.Request, buffer []byte) {
		status, body := g.answer(buffer, request{r.URL.RawQuery, r.Header.Get("Authorization"), r.RemoteAddr})
		w.Header()["Content-Type"] = contentType
		w.WriteHeader(status)
		w.Write(body)
	}
	if g.handler == "json" {
		return func(w http.ResponseWriter, r *http.Request) { response(w, r, nil) }
	}
	buffers := sync.Pool{New: func() any { return new([256]byte) }}
	return func(w http.ResponseWriter, r *http.Request) {
		buffer := buffers.Get().(*[256]byte)
		response(w, r, buffer[:0])
		buffers.Put(buffer)
	}
}

// serveFast has no HTTP/2.
func serveFast(ctx context.Context, listener net.Listener, g *greeter) error {
	server := &fasthttp.Server{ReadTimeout: service.Patience, WriteTimeout: service.Patience, IdleTimeout: 2 * time.Minute,
		MaxRequestBodySize: service.MaxBody, NoDefaultServerHeader: true, SecureErrorLogMessage: true, Handler: g.serveFastRequest}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	defer listener.Close()
	ctx, cancel := context.WithTimeout(context.Background(), service.Patience)
	defer cancel()
	return server.ShutdownWithContext(ctx)
}

func (g *greeter) serveFastRequest(c *fasthttp.RequestCtx) {
	switch {
	case (c.IsGet() || c.IsHead()) && string(c.Path()) == "/hello":
		r := request{
			query:         string(c.URI().QueryString()),
			authorization: string(c.Request.Header.Peek("Authorization")),
		}
		if g.logger != nil || g.buckets != nil { // net/http has this as text already
			r.peer = c.RemoteAddr().String()
		}
		status, body := g.answer(c.Response.SwapBody(nil)[:0], r)
		c.SetStatusCode(status)
		c.SetContentType(jsonType)
		c.Response.SwapBody(body)
	case c.IsGet() && string(c.Path()) == "/healthz":
		c.WriteString("ok\n")
	default:
		c.NotFound()
	}
}
