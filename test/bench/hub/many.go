//go:build linux

package main

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/brunt-dev/brunt/internal/backend/natsd"
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
	"github.com/brunt-dev/brunt/test/rig"
)

// A process may have few more descriptors than each of these needs.
const nodes, eachHolds = 8, 12_500

// heldFor is longer than a heartbeat and its timeout, so a ping that failed would show.
const heldFor = 45 * time.Second

var scenarios = map[string]string{
	"listen.yaml": "steps: [{websocket: " + roomPath + ", steps: [{receive: everyone}, {hold: 5s}]}]",
	"speak.yaml":  "steps: [{websocket: " + roomPath + `, steps: [{send: "to everyone {{stamp}}", reply: everyone}]}]`,
}

// many holds a room across nodes, with a brunt run for each, and has one more run speak to all.
func many() error {
	for name, text := range scenarios {
		if err := os.WriteFile(filepath.Join(scratch, name), []byte(text), 0o600); err != nil {
			return err
		}
	}
	bus, err := natsd.New()
	if err != nil {
		return err
	}
	defer bus.Stop()
	servers := make([]server, nodes)
	for i := range servers {
		servers[i], err = start(relayed, "ws", bus.URL())
		if err != nil {
			return err
		}
		defer servers[i].stop()
	}
	before, kernelBefore, began := residentOf(servers), kernelBytes(), time.Now()
	runs, failures := make([]*store.Run, nodes), make([]error, nodes)
	var listeners sync.WaitGroup
	for i, s := range servers {
		listeners.Go(func() { runs[i], failures[i] = play("listen.yaml", s, eachHolds, "-R500", "--timeout", "3m") })
	}
	for membersOf(servers) < nodes*eachHolds && time.Since(began) < 90*time.Second {
		time.Sleep(time.Second)
	}
	time.Sleep(heldFor)
	held, resident, kernel := membersOf(servers), residentOf(servers), kernelBytes()
	_, err = play("speak.yaml", servers[0], 1)
	listeners.Wait()
	err = errors.Join(append(failures, err)...)
	if err != nil {
		return err
	}
	var reached uint64
	var slowest float64
	for _, run := range runs {
		reached += run.Flows.OK
		if run.Delivery != nil && run.Delivery.Max != nil {
			slowest = max(slowest, *run.Delivery.Max)
		}
	}
	fmt.Print("| Processes | Held | Reached | The last after | RSS of all | Of that, for each connection | Kernel for each, both ends |\n|--:|--:|--:|--:|--:|--:|--:|\n")
	fmt.Printf("| %d | %d | %d | %.2f s | %s | %.2f KiB | %.1f KiB |\n", nodes, held, reached, slowest/1000, stats.FormatBytes(resident),
		(resident-before)/float64(held)/1024, (kernel-kernelBefore)/float64(held)/1024)
	if held != nodes*eachHolds || reached != nodes*eachHolds {
		return errors.New("not all were held and reached")
	}
	return nil
}

func play(scenario string, s server, users int, flags ...string) (*store.Run, error) {
	count := strconv.Itoa(users)
	run, _, err := rig.RunBrunt(bruntCommand(append(flags, filepath.Join(scratch, scenario),
		"--to", "http://"+s.address, "-c", count, "-n", count)...))
	return run, err
}

func residentOf(servers []server) (bytes float64) {
	for _, s := range servers {
		bytes += rig.Resident(s.pid)
	}
	return bytes
}

func membersOf(servers []server) (all int) {
	for _, s := range servers {
		if reply, err := http.Get("http://" + s.address + "/members"); err == nil {
			var members int
			fmt.Fscan(reply.Body, &members)
			reply.Body.Close()
			all += members
		}
	}
	return all
}
