//go:build linux

package main

import (
	"bytes"
	"fmt"
	"path/filepath"
	"time"

	"github.com/gorilla/websocket"

	"github.com/brunt-dev/brunt/internal/backend"
	"github.com/brunt-dev/brunt/test/rig"
)

const (
	usersPerRoom = 10
	// turnsToFillHistory is how often each user must speak to fill a room's history.
	turnsToFillHistory = 5
)

// chatCost is the RSS per user in KiB, after one message from each user and with every history full.
type chatCost struct{ spokenOnce, full float64 }

// chat measures the memory that examples/chat uses per user.
func chat() error {
	presets := []string{"first-draft", "tuned"}
	costs, err := rig.Interleave(*rounds, presets, measureChat)
	if err != nil {
		return err
	}
	fmt.Print("| Preset | RSS for each user who has spoken once, KiB | With every history full |\n|---|---|---|\n")
	for _, preset := range presets {
		spokenOnce := rig.Spread("%.2f", *rounds, func(round int) float64 { return costs[preset][round].spokenOnce })
		full := rig.Spread("%.2f", *rounds, func(round int) float64 { return costs[preset][round].full })
		fmt.Printf("| %s | %s | %s |\n", preset, spokenOnce, full)
	}
	return nil
}

func measureChat(preset string) (cost chatCost, err error) {
	address, err := backend.FreeAddress()
	if err != nil {
		return cost, err
	}
	program := filepath.Join(filepath.Dir(*brunt), "chat")
	command := rig.Pinned(serverCore, program, "--listen", address, "--preset", preset)
	stop, err := rig.StartListening(command, address)
	if err != nil {
		return cost, err
	}
	defer stop()
	before := rig.Resident(command.Process.Pid)
	settledCost := func() float64 {
		time.Sleep(settleTime)
		return kibPerConnection(rig.Resident(command.Process.Pid) - before)
	}
	url := func(user int) string {
		return fmt.Sprintf("ws://%s/ws?room=room-%d&name=user-%d", address, user/usersPerRoom, user)
	}
	clients, err := dialClients(idleCount, usersPerRoom, url, nil)
	defer clients.close()
	for turn := 1; turn <= turnsToFillHistory && err == nil; turn++ {
		err = clients.forEach(usersPerRoom, func(user int) error {
			return sendAndAwait(clients[user], fmt.Appendf(nil, "Hello, is anyone in here? %d, %d.", user, turn))
		})
		switch turn {
		case 1:
			cost.spokenOnce = settledCost()
		case turnsToFillHistory:
			cost.full = settledCost()
		}
	}
	return cost, err
}

// sendAndAwait sends text, and reads until the room has delivered it back to the sender.
func sendAndAwait(conn *websocket.Conn, text []byte) error {
	conn.SetReadDeadline(time.Now().Add(time.Minute))
	conn.WriteMessage(websocket.TextMessage, text)
	for {
		_, received, err := conn.ReadMessage()
		if err != nil || bytes.Contains(received, text) {
			return err
		}
	}
}
