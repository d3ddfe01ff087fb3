//go:build linux

package main

import (
	"net"
	"net/http"
	"sync"

	"github.com/lesismal/llib/std/crypto/tls"
	"github.com/lesismal/nbio/logging"
	"github.com/lesismal/nbio/nbhttp"
	"github.com/lesismal/nbio/nbhttp/websocket"
)

const nbioName = "nbio"

// serveNbio uses nbio's own HTTP server and TLS in its non-blocking mode, which it advises for many connections.
func serveNbio(listener net.Listener, pem []byte) error {
	var mu sync.Mutex
	var members []*websocket.Conn
	echoUpgrader, roomUpgrader := websocket.NewUpgrader(), websocket.NewUpgrader()
	echoUpgrader.OnMessage(func(c *websocket.Conn, kind websocket.MessageType, data []byte) {
		c.WriteMessage(kind, data)
	})
	roomUpgrader.OnOpen(func(c *websocket.Conn) {
		mu.Lock()
		defer mu.Unlock()
		members = append(members, c)
	})
	roomUpgrader.OnMessage(func(_ *websocket.Conn, kind websocket.MessageType, data []byte) {
		mu.Lock()
		defer mu.Unlock()
		for _, c := range members {
			c.WriteMessage(kind, data)
		}
	})
	mux := http.NewServeMux()
	mux.HandleFunc(echoPath, func(w http.ResponseWriter, r *http.Request) { echoUpgrader.Upgrade(w, r, nil) })
	mux.HandleFunc(roomPath, func(w http.ResponseWriter, r *http.Request) { roomUpgrader.Upgrade(w, r, nil) })

	config := nbhttp.Config{
		Network:                 "tcp",
		Addrs:                   []string{listener.Addr().String()},
		Listen:                  func(string, string) (net.Listener, error) { return listener, nil },
		Handler:                 mux,
		IOMod:                   nbhttp.IOModNonBlocking,
		ReleaseWebsocketPayload: true,
	}
	if pem != nil {
		certificate, err := tls.X509KeyPair(pem, pem)
		if err != nil {
			return err
		}
		config.AddrsTLS = config.Addrs
		config.Addrs = nil
		config.TLSConfig = &tls.Config{Certificates: []tls.Certificate{certificate}}
	}
	logging.SetLevel(logging.LevelError)
	engine := nbhttp.NewEngine(config)
	echoUpgrader.Engine, roomUpgrader.Engine = engine, engine
	if err := engine.Start(); err != nil {
		return err
	}
	select {}
}
