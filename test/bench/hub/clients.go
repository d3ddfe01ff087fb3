//go:build linux

package main

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/gorilla/websocket"
)

var payload = bytes.Repeat([]byte("sixteen letters "), 8)

var dialer = websocket.Dialer{
	ReadBufferSize: 2048, WriteBufferPool: new(sync.Pool), HandshakeTimeout: time.Minute,
	TLSClientConfig: &tls.Config{InsecureSkipVerify: true, CurvePreferences: []tls.CurveID{tls.X25519}},
	NetDial: func(network, address string) (net.Conn, error) {
		conn, err := net.Dial(network, address)
		if err == nil {
			// Closing with a reset leaves no port in TIME_WAIT for the next measurement.
			conn.(*net.TCPConn).SetLinger(0)
			conn.SetDeadline(time.Now().Add(5 * time.Minute))
		}
		return conn, err
	},
}

// clientSet holds client connections of this process. An entry is nil if it was never opened.
type clientSet []*websocket.Conn

// dialClients opens count connections, and calls onOpen on each unless onOpen is nil. The caller must close the set
// even if there is an error.
func dialClients(count, concurrency int, url func(int) string, onOpen func(*websocket.Conn) error) (clientSet, error) {
	clients := make(clientSet, count)
	err := clients.forEach(concurrency, func(i int) (err error) {
		clients[i], _, err = dialer.Dial(url(i), nil)
		if err != nil || onOpen == nil {
			return err
		}
		return onOpen(clients[i])
	})
	return clients, err
}

// forEach calls do with each client's index, from concurrency goroutines. Each goroutine stops at its first error.
func (clients clientSet) forEach(concurrency int, do func(int) error) error {
	failures := make([]error, concurrency)
	var workers sync.WaitGroup
	for worker := range concurrency {
		workers.Go(func() {
			for i := worker; i < len(clients) && failures[worker] == nil; i += concurrency {
				failures[worker] = do(i)
			}
		})
	}
	workers.Wait()
	for _, err := range failures {
		if err != nil {
			return err
		}
	}
	return nil
}

func (clients clientSet) close() {
	for _, conn := range clients {
		if conn != nil {
			conn.Close()
		}
	}
}

func expectPayload(conn *websocket.Conn) error {
	conn.SetReadDeadline(time.Now().Add(time.Minute))
	_, got, err := conn.ReadMessage()
	if err == nil && !bytes.Equal(got, payload) {
		return fmt.Errorf("a client got %q", got)
	}
	return err
}

func exchange(conn *websocket.Conn) error {
	return errors.Join(conn.WriteMessage(websocket.TextMessage, payload), expectPayload(conn))
}
