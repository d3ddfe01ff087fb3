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
		if err == nil { // so that no port is left waiting for the next turn
			conn.(*net.TCPConn).SetLinger(0)
			conn.SetDeadline(time.Now().Add(5 * time.Minute))
		}
		return conn, err
	},
}

// crowd is clients in this process.
type crowd []*websocket.Conn

// gather opens so many, some at once, and has each do something first if that is not nil.
func gather(count, atOnce int, url func(int) string, first func(*websocket.Conn) error) (crowd, error) {
	all := make(crowd, count)
	return all, all.inTurns(atOnce, func(i int) (err error) {
		all[i], _, err = dialer.Dial(url(i), nil)
		if err != nil || first == nil {
			return err
		}
		return first(all[i])
	})
}

func (all crowd) inTurns(atOnce int, do func(int) error) error {
	failures := make([]error, atOnce)
	var lanes sync.WaitGroup
	for lane := range atOnce {
		lanes.Go(func() {
			for i := lane; i < len(all) && failures[lane] == nil; i += atOnce {
				failures[lane] = do(i)
			}
		})
	}
	lanes.Wait()
	for _, err := range failures {
		if err != nil {
			return err
		}
	}
	return nil
}

func (all crowd) close() {
	for _, c := range all {
		if c != nil {
			c.Close()
		}
	}
}

func expectPayload(c *websocket.Conn) error {
	c.SetReadDeadline(time.Now().Add(time.Minute))
	_, got, err := c.ReadMessage()
	if err == nil && !bytes.Equal(got, payload) {
		return fmt.Errorf("a client got %q", got)
	}
	return err
}

func exchange(c *websocket.Conn) error {
	return errors.Join(c.WriteMessage(websocket.TextMessage, payload), expectPayload(c))
}
