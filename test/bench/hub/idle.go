//go:build linux

package main

import (
	"fmt"
	"time"

	"github.com/prometheus/procfs"

	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/test/rig"
)

const idleCount, settle = 15_000, 2 * time.Second

// cost is KiB for each connection.
type cost struct{ process, kernel float64 }

// kernelBytes is all slabs, where sockets live, for the whole machine.
func kernelBytes() float64 {
	proc, _ := procfs.NewDefaultFS()
	memory, err := proc.Meminfo()
	if err != nil || memory.SlabBytes == nil {
		return 0
	}
	return float64(*memory.SlabBytes)
}

func idle(scheme string) error {
	names := contestants(nbioName, gorilla, coder)
	paces := []int{10, 1000}
	if scheme == "wss" {
		paces = paces[:1]
	}
	fmt.Print("| Opened | Server | RSS for each, KiB | The hub's over that | Kernel, both ends, KiB |\n|---|---|--:|---|--:|\n")
	for _, atOnce := range paces {
		costs, err := rig.Interleave(*rounds, names, func(name string) (cost, error) {
			return holdIdle(name, scheme, atOnce)
		})
		if err != nil {
			return err
		}
		process := columnOf(costs, func(c cost) float64 { return c.process })
		kernel := columnOf(costs, func(c cost) float64 { return c.kernel })
		for _, name := range names {
			fmt.Printf("| %d at a time | %s | %s | %.1f |\n",
				atOnce, name, process.cells("%.2f", name), stats.Median(kernel[name]))
		}
	}
	return nil
}

// holdIdle has each connection echo one message before it rests, and one after to show that it is still served.
func holdIdle(name, scheme string, atOnce int) (cost, error) {
	s, err := start(name, scheme, "")
	if err != nil {
		return cost{}, err
	}
	time.Sleep(settle / 2) // for the kernel to free the last turn's sockets
	before, kernelBefore := rig.Resident(s.pid), kernelBytes()
	all, err := gather(idleCount, atOnce, func(int) string { return s.url(echoPath) }, exchange)
	defer all.close()
	defer s.stop()
	if err != nil {
		return cost{}, err
	}
	time.Sleep(settle)
	c := cost{(rig.Resident(s.pid) - before) / idleCount / 1024, (kernelBytes() - kernelBefore) / idleCount / 1024}
	return c, all.inTurns(100, func(i int) error { return exchange(all[i]) })
}
