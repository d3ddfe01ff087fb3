//go:build linux

package main

import (
	"fmt"
	"time"

	"github.com/prometheus/procfs"

	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/test/rig"
)

const (
	idleCount  = 15_000
	settleTime = 2 * time.Second
)

func kibPerConnection(bytes float64) float64 { return bytes / idleCount / 1024 }

// memoryCost is the memory per connection, in KiB.
type memoryCost struct{ process, kernel float64 }

// kernelBytes returns the slab memory of the whole machine, which includes its sockets.
func kernelBytes() float64 {
	proc, _ := procfs.NewDefaultFS()
	memory, err := proc.Meminfo()
	if err != nil || memory.SlabBytes == nil {
		return 0
	}
	return float64(*memory.SlabBytes)
}

func idle(scheme string) error {
	names := serversToCompare(nbioName, gorilla, coder)
	concurrencies := []int{10, 1000}
	if scheme == "wss" {
		concurrencies = concurrencies[:1]
	}
	fmt.Print("| Opened | Server | RSS for each, KiB | The hub's over that | Kernel, both ends, KiB |\n|---|---|--:|---|--:|\n")
	for _, concurrency := range concurrencies {
		costs, err := rig.Interleave(*rounds, names, func(name string) (memoryCost, error) {
			return measureIdle(name, scheme, concurrency)
		})
		if err != nil {
			return err
		}
		process := columnOf(costs, func(c memoryCost) float64 { return c.process })
		kernel := columnOf(costs, func(c memoryCost) float64 { return c.kernel })
		for _, name := range names {
			fmt.Printf("| %d at a time | %s | %s | %.1f |\n",
				concurrency, name, process.cells("%.2f", name), stats.Median(kernel[name]))
		}
	}
	return nil
}

// measureIdle measures the memory of idle connections. Each one echoes a message before it goes idle, and another
// afterwards to show that it is still served.
func measureIdle(name, scheme string, concurrency int) (memoryCost, error) {
	server, err := startServer(name, scheme, "")
	if err != nil {
		return memoryCost{}, err
	}
	time.Sleep(settleTime / 2) // The kernel needs time to free the previous measurement's sockets.
	rssBefore := rig.Resident(server.pid)
	kernelBefore := kernelBytes()
	clients, err := dialClients(idleCount, concurrency, func(int) string { return server.url(echoPath) }, exchange)
	defer clients.close()
	defer server.stop()
	if err != nil {
		return memoryCost{}, err
	}
	time.Sleep(settleTime)
	cost := memoryCost{
		process: kibPerConnection(rig.Resident(server.pid) - rssBefore),
		kernel:  kibPerConnection(kernelBytes() - kernelBefore),
	}
	return cost, clients.forEach(100, func(i int) error { return exchange(clients[i]) })
}
