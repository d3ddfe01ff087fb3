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

// Ten users who each speak five times fill a room's history.
const chatRoom, fullHistory = 10, 5

// chatCost is KiB for each user.
type chatCost struct{ spokenOnce, full float64 }

// chat measures the example.
func chat() error {
	presets := []string{"first-draft", "tuned"}
	costs, err := rig.Interleave(*rounds, presets, holdChatters)
	if err != nil {
		return err
	}
	fmt.Print("| Preset | RSS for each user who has spoken once, KiB | With every history full |\n|---|---|---|\n")
	for _, preset := range presets {
		fmt.Printf("| %s | %s | %s |\n", preset, rig.Spread("%.2f", *rounds, func(round int) float64 {
			return costs[preset][round].spokenOnce
		}),
			rig.Spread("%.2f", *rounds, func(round int) float64 { return costs[preset][round].full }))
	}
	return nil
}

func holdChatters(preset string) (c chatCost, err error) {
	address, err := backend.FreeAddress()
	if err != nil {
		return c, err
	}
	command := rig.Pinned(serverCore, filepath.Join(filepath.Dir(*brunt), "chat"),
		"--listen", address, "--preset", preset)
	stop, err := rig.StartListening(command, address)
	if err != nil {
		return c, err
	}
	defer stop()
	before := rig.Resident(command.Process.Pid)
	url := func(i int) string { return fmt.Sprintf("ws://%s/ws?room=room-%d&name=user-%d", address, i/chatRoom, i) }
	all, err := gather(idleCount, chatRoom, url, nil)
	defer all.close()
	for turn := 1; turn <= fullHistory && err == nil; turn++ {
		err = all.inTurns(chatRoom, func(i int) error {
			return speak(all[i], fmt.Appendf(nil, "Hello, is anyone in here? %d, %d.", i, turn))
		})
		if turn == 1 || turn == fullHistory {
			time.Sleep(settle)
			c.full = (rig.Resident(command.Process.Pid) - before) / idleCount / 1024
			if turn == 1 {
				c.spokenOnce = c.full
			}
		}
	}
	return c, err
}

// speak returns when the speaker has heard it.
func speak(c *websocket.Conn, text []byte) (err error) {
	c.SetReadDeadline(time.Now().Add(time.Minute))
	c.WriteMessage(websocket.TextMessage, text)
	for heard := []byte(nil); err == nil && !bytes.Contains(heard, text); {
		_, heard, err = c.ReadMessage()
	}
	return err
}
