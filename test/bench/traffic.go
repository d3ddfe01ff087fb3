//go:build linux

package main

import (
	"bufio"
	"cmp"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/gorilla/websocket"

	"github.com/brunt-dev/brunt/internal/stats"
)

func overHTTP2(listen string, connections, streams int) workload {
	streamCount := strconv.Itoa(streams)
	return workload{"/small", listen, connections, []tool{
		{
			name: "brunt",
			run: func(b *bench, t toolRun) (score, error) {
				return b.runBrunt(t, "--http2", "--streams", streamCount)
			},
		},
		{"h2load", "h2load", func(b *bench, t toolRun) (score, error) {
			return b.runPeer(`(\d+) 2xx`, "h2load", "-t1", "-c"+t.connections, "-m"+streamCount, "-D"+t.seconds, t.url)
		}},
	}}
}

const threeSteps = `
headers: {X-Request-Id: "{{uuid}}"}
steps:
  - get: /matches?user={{zipf 100000}}
    save: {id: id}
  - get: /small?id={{id}}&page={{int 1 5}}
  - post: /small
    json: {id: "{{id}}", number: "{{seq}}"}
`

// journey lists the scenario first, so that the ratio is the scenario's efficiency as a share of a single URL's.
var journey = workload{"", "", 64, []tool{
	{name: "brunt, three templated steps", run: func(b *bench, t toolRun) (score, error) {
		file, base := filepath.Join(b.dir, "journey.yaml"), t.url
		if err := os.WriteFile(file, []byte(threeSteps), 0o600); err != nil {
			return score{}, err
		}
		t.url = file
		return b.runBrunt(t, "--to", base)
	}},
	{name: "brunt, one URL", run: func(b *bench, t toolRun) (score, error) {
		t.url += "/small"
		return b.runBrunt(t)
	}},
}}

func holdSocket(w http.ResponseWriter, r *http.Request) {
	if conn, err := new(websocket.Upgrader).Upgrade(w, r, nil); err == nil {
		conn.ReadMessage()
		conn.Close()
	}
}

// sockets measures brunt's peak RSS while it holds idle WebSockets.
func (b *bench) sockets() error {
	cases := []struct {
		title string
		flags []string
	}{
		{"a ramp of 3,000 a second", []string{"-R3000", "-n15000"}},
		{"one burst", nil},
	}
	fmt.Print("| Opened in | WebSockets held | Peak RSS |\n|---|--:|--:|\n")
	for _, c := range cases {
		err := b.withServer(socketServer, func(address string) error {
			arguments := []string{"run", "-c15000", "-d15s", "--no-observe", "ws://" + address + "/work"}
			run, err := b.runWithPeakRSS(append(arguments, c.flags...)...)
			if err != nil {
				return err
			}
			fmt.Printf("| %s | %s | %s |\n",
				c.title, stats.FormatNumber(float64(run.Flows.OK)), stats.FormatBytes(run.peak))
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// replay gives the peak RSS for a log, and for one of ten times the lines.
func (b *bench) replay() error {
	return b.withNginx("", func(origin string) error {
		fmt.Print("| Lines | Size | Answered | Time | Peak RSS |\n|--:|--:|--:|--:|--:|\n")
		for _, lines := range []int{1_000_000, 10_000_000} {
			path := filepath.Join(b.dir, "access.log")
			size, err := writeLog(path, lines)
			if err != nil {
				return err
			}
			run, err := b.runWithPeakRSS("replay", path, "--to", origin, "--speed", "50", "-c256")
			if err != nil {
				return err
			}
			fmt.Printf("| %s | %s | %s | %.0f s | %s |\n",
				stats.FormatNumber(float64(lines)), stats.FormatBytes(float64(size)),
				stats.FormatNumber(float64(run.Requests.OK)), run.Wall.Seconds(), stats.FormatBytes(run.peak))
			if int(run.Requests.OK) != lines {
				fmt.Printf("\nNot all were answered: %+v, %v. Warnings: %q\n", run.Requests, run.Errors, run.Warnings)
			}
		}
		return nil
	})
}

// writeLog writes a thousand different requests for each second.
func writeLog(path string, lines int) (size int, err error) {
	file, err := os.Create(path)
	if err != nil {
		return 0, err
	}
	buffered := bufio.NewWriter(file)
	for i := range lines {
		at := time.Unix(1.7e9+int64(i/1000), 0).Format("02/Jan/2006:15:04:05 -0700")
		n, _ := fmt.Fprintf(buffered, "10.0.0.1 - - [%s] \"GET /small?id=%d HTTP/1.1\" 200 13 \"-\" \"app/1.0\"\n",
			at, i)
		size += n
	}
	return size, cmp.Or(buffered.Flush(), file.Close())
}
