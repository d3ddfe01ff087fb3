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

// The connections are spread over several nodes because one process may not open many more descriptors than this.
const (
	nodes              = 8
	connectionsPerNode = 12_500
	totalConnections   = nodes * connectionsPerNode
)

// holdTime is longer than a heartbeat and its timeout, so a ping that failed would show.
const holdTime = 45 * time.Second

var scenarios = map[string]string{
	"listen.yaml": "steps: [{websocket: " + roomPath + ", steps: [{receive: everyone}, {hold: 5s}]}]",
	"speak.yaml":  "steps: [{websocket: " + roomPath + `, steps: [{send: "to everyone {{stamp}}", reply: everyone}]}]`,
}

// many holds one room open across all nodes, with one brunt run per node. A further run then broadcasts to the room.
func many() error {
	for name, text := range scenarios {
		if err := os.WriteFile(filepath.Join(scratch, name), []byte(text), 0o600); err != nil {
			return err
		}
	}
	broker, err := natsd.New()
	if err != nil {
		return err
	}
	defer broker.Stop()
	servers := make([]server, nodes)
	for i := range servers {
		servers[i], err = startServer(hubWithNATS, "ws", broker.URL())
		if err != nil {
			return err
		}
		defer servers[i].stop()
	}
	return measureLargeRoom(servers)
}

func measureLargeRoom(servers []server) error {
	rssBefore := totalRSS(servers)
	kernelBefore := kernelBytes()
	began := time.Now()
	runs := make([]*store.Run, nodes)
	failures := make([]error, nodes)
	var listeners sync.WaitGroup
	for i, node := range servers {
		listeners.Go(func() {
			runs[i], failures[i] = runScenario("listen.yaml", node, connectionsPerNode, "-R500", "--timeout", "3m")
		})
	}
	for totalMembers(servers) < totalConnections && time.Since(began) < 90*time.Second {
		time.Sleep(time.Second)
	}
	time.Sleep(holdTime)
	held := totalMembers(servers)
	rss := totalRSS(servers)
	kernel := kernelBytes()

	_, broadcastErr := runScenario("speak.yaml", servers[0], 1)
	listeners.Wait()
	if err := errors.Join(append(failures, broadcastErr)...); err != nil {
		return err
	}
	reached, slowestMS := summarizeDeliveries(runs)
	rssKiBEach := (rss - rssBefore) / float64(held) / 1024
	kernelKiBEach := (kernel - kernelBefore) / float64(held) / 1024
	fmt.Print("| Processes | Held | Reached | The last after | RSS of all | Of that, for each connection | Kernel for each, both ends |\n|--:|--:|--:|--:|--:|--:|--:|\n")
	fmt.Printf("| %d | %d | %d | %.2f s | %s | %.2f KiB | %.1f KiB |\n",
		nodes, held, reached, slowestMS/1000, stats.FormatBytes(rss), rssKiBEach, kernelKiBEach)
	if held != totalConnections || reached != totalConnections {
		return errors.New("not all were held and reached")
	}
	return nil
}

// summarizeDeliveries returns how many listeners received the broadcast, and the longest delivery time.
func summarizeDeliveries(runs []*store.Run) (reached uint64, slowestMS float64) {
	for _, run := range runs {
		reached += run.Flows.OK
		if run.Delivery != nil && run.Delivery.Max != nil {
			slowestMS = max(slowestMS, *run.Delivery.Max)
		}
	}
	return reached, slowestMS
}

func runScenario(scenario string, node server, users int, flags ...string) (*store.Run, error) {
	count := strconv.Itoa(users)
	run, _, err := rig.RunBrunt(bruntCommand(append(flags, filepath.Join(scratch, scenario),
		"--to", "http://"+node.address, "-c", count, "-n", count)...))
	return run, err
}

func totalRSS(servers []server) (bytes float64) {
	for _, node := range servers {
		bytes += rig.Resident(node.pid)
	}
	return bytes
}

func totalMembers(servers []server) (total int) {
	for _, node := range servers {
		if response, err := http.Get("http://" + node.address + "/members"); err == nil {
			var members int
			fmt.Fscan(response.Body, &members)
			response.Body.Close()
			total += members
		}
	}
	return total
}
