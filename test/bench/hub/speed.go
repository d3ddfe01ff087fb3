//go:build linux

package main

import (
	"fmt"
	"time"

	"github.com/gorilla/websocket"

	"github.com/brunt-dev/brunt/test/rig"
)

const (
	roomSize = 10_000
	burst    = 10
)

// broadcastResult counts thousands of deliveries per second of the server's CPU time.
type broadcastResult struct{ single, bursts float64 }

func broadcast(scheme string) error {
	names := serversToCompare(nbioName, gorilla, gorillaWithWriters, coder)
	scores, err := rig.Interleave(*rounds, names, func(name string) (broadcastResult, error) {
		return measureBroadcast(name, scheme)
	})
	if err != nil {
		return err
	}
	single := columnOf(scores, func(f broadcastResult) float64 { return f.single })
	bursts := columnOf(scores, func(f broadcastResult) float64 { return f.bursts })
	fmt.Printf("| Server | One at a time, thousands | The hub's over that | %d at a time, thousands | The hub's over that |\n|---|--:|---|--:|---|\n", burst)
	for _, name := range names {
		fmt.Printf("| %s | %s | %s |\n", name, single.cells("%.0f", name), bursts.cells("%.0f", name))
	}
	return nil
}

func measureBroadcast(name, scheme string) (result broadcastResult, err error) {
	server, err := startServer(name, scheme, "")
	if err != nil {
		return result, err
	}
	clients, err := dialClients(roomSize, 50, func(int) string { return server.url(roomPath) }, nil)
	defer clients.close()
	defer server.stop()
	if err != nil {
		return result, err
	}
	time.Sleep(300 * time.Millisecond) // The last clients need time to join the room.
	const warmUpBroadcasts = 3
	for range warmUpBroadcasts {
		if err := broadcastAndRead(clients, 1); err != nil {
			return result, err
		}
	}
	result.single, err = measureDeliveries(server, clients, 1)
	if err != nil {
		return result, err
	}
	result.bursts, err = measureDeliveries(server, clients, burst)
	return result, err
}

// broadcastAndRead sends a batch of messages from the first client, and has every client read all of them.
func broadcastAndRead(clients clientSet, messages int) error {
	for range messages {
		clients[0].WriteMessage(websocket.TextMessage, payload)
	}
	return clients.forEach(1, func(i int) error {
		for range messages {
			if err := expectPayload(clients[i]); err != nil {
				return err
			}
		}
		return nil
	})
}

// measureDeliveries returns thousands of deliveries per CPU-second. The CPU clock counts hundredths of a second, so
// the broadcasts continue until the server has used a whole second.
func measureDeliveries(server server, clients clientSet, batchSize int) (float64, error) {
	before := server.cpuSeconds()
	deliveries := 0
	for server.cpuSeconds()-before < 1 {
		if err := broadcastAndRead(clients, batchSize); err != nil {
			return 0, err
		}
		deliveries += batchSize * roomSize
	}
	return float64(deliveries) / (server.cpuSeconds() - before) / 1000, nil
}

// echoResult counts thousands of echoed messages.
type echoResult struct{ perCPUSecond, perSecond float64 }

func echo(scheme string) error {
	names := serversToCompare(gorilla, nbioName, coder)
	results, err := rig.Interleave(*rounds, names, func(name string) (echoResult, error) {
		return measureEcho(name, scheme)
	})
	if err != nil {
		return err
	}
	perCPU := columnOf(results, func(r echoResult) float64 { return r.perCPUSecond })
	perSecond := columnOf(results, func(r echoResult) float64 { return r.perSecond })
	fmt.Print("| Server | Thousands a CPU-second | The hub's over that | Thousands a second | The hub's over that |\n|---|--:|---|--:|---|\n")
	for _, name := range names {
		fmt.Printf("| %s | %s | %s |\n", name, perCPU.cells("%.0f", name), perSecond.cells("%.0f", name))
	}
	return nil
}

func measureEcho(name, scheme string) (echoResult, error) {
	server, err := startServer(name, scheme, "")
	if err != nil {
		return echoResult{}, err
	}
	defer server.stop()
	before := server.cpuSeconds()
	command := bruntCommand("-c64", "-d2s", "--insecure", "--body", string(payload), server.url(echoPath))
	run, _, err := rig.RunBrunt(command)
	if err != nil {
		return echoResult{}, err
	}
	if run.Requests.Failed > 0 {
		return echoResult{}, fmt.Errorf("errors: %v", run.Errors)
	}
	cpuSeconds := server.cpuSeconds() - before
	return echoResult{
		perCPUSecond: float64(run.Streams.MessagesIn) / cpuSeconds / 1000,
		perSecond:    run.Rate.OK / 1000,
	}, nil
}
