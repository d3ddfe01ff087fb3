//go:build linux

package main

import (
	"fmt"
	"time"

	"github.com/gorilla/websocket"

	"github.com/brunt-dev/brunt/test/rig"
)

const roomSize, burst = 10_000, 10

// fanOut is thousands of deliveries for each second of the server's CPU.
type fanOut struct{ single, bursts float64 }

func broadcast(scheme string) error {
	names := contestants(nbioName, gorilla, gorillaPumps, coder)
	scores, err := rig.Interleave(*rounds, names, func(name string) (fanOut, error) {
		return playBroadcast(name, scheme)
	})
	if err != nil {
		return err
	}
	single := columnOf(scores, func(f fanOut) float64 { return f.single })
	bursts := columnOf(scores, func(f fanOut) float64 { return f.bursts })
	fmt.Printf("| Server | One at a time, thousands | The hub's over that | %d at a time, thousands | The hub's over that |\n|---|--:|---|--:|---|\n", burst)
	for _, name := range names {
		fmt.Printf("| %s | %s | %s |\n", name, single.cells("%.0f", name), bursts.cells("%.0f", name))
	}
	return nil
}

func playBroadcast(name, scheme string) (f fanOut, err error) {
	s, err := start(name, scheme, "")
	if err != nil {
		return f, err
	}
	all, err := gather(roomSize, 50, func(int) string { return s.url(roomPath) }, nil)
	defer all.close()
	defer s.stop()
	if err != nil {
		return f, err
	}
	time.Sleep(300 * time.Millisecond) // for the last to join
	// wave sends so many at once, and has every member read them all.
	wave := func(messages int) error {
		for range messages {
			all[0].WriteMessage(websocket.TextMessage, payload)
		}
		return all.inTurns(1, func(i int) (err error) {
			for m := 0; m < messages && err == nil; m++ {
				err = expectPayload(all[i])
			}
			return err
		})
	}
	// The CPU clock is in hundredths, so it goes on for a second of it.
	measure := func(messages int) float64 {
		before, waves := s.cpuSeconds(), 0
		for ; err == nil && s.cpuSeconds()-before < 1; waves++ {
			err = wave(messages)
		}
		return float64(waves*messages*roomSize) / (s.cpuSeconds() - before) / 1000
	}
	for i := 0; i < 3 && err == nil; i++ {
		err = wave(1)
	}
	f = fanOut{single: measure(1), bursts: measure(burst)}
	return f, err
}

// echoes is in thousands.
type echoes struct{ perCPUSecond, perSecond float64 }

func echo(scheme string) error {
	names := contestants(gorilla, nbioName, coder)
	scores, err := rig.Interleave(*rounds, names, func(name string) (e echoes, err error) {
		s, err := start(name, scheme, "")
		if err != nil {
			return e, err
		}
		defer s.stop()
		before := s.cpuSeconds()
		run, _, err := rig.RunBrunt(bruntCommand("-c64", "-d2s", "--insecure",
			"--body", string(payload), s.url(echoPath)))
		if err != nil {
			return e, err
		} else if run.Requests.Failed > 0 {
			return e, fmt.Errorf("errors: %v", run.Errors)
		}
		return echoes{float64(run.Streams.MessagesIn) / (s.cpuSeconds() - before) / 1000, run.Rate.OK / 1000}, nil
	})
	if err != nil {
		return err
	}
	perCPU := columnOf(scores, func(e echoes) float64 { return e.perCPUSecond })
	perSecond := columnOf(scores, func(e echoes) float64 { return e.perSecond })
	fmt.Print("| Server | Thousands a CPU-second | The hub's over that | Thousands a second | The hub's over that |\n|---|--:|---|--:|---|\n")
	for _, name := range names {
		fmt.Printf("| %s | %s | %s |\n", name, perCPU.cells("%.0f", name), perSecond.cells("%.0f", name))
	}
	return nil
}
