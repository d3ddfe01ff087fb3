//go:build linux

package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/brunt-dev/brunt/internal/backend/natsd"
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/test/rig"
)

// generated is a file of a head, so many pieces, and a tail.
type generated struct {
	name, head string
	count      int
	piece      func(i int) string
	tail       string
}

func each(text string) func(int) string { return func(int) string { return text } }

func numbered(format string) func(int) string {
	return func(i int) string { return fmt.Sprintf(format, i) }
}

func (g generated) write(dir string) error {
	file, err := os.Create(filepath.Join(dir, g.name))
	if err != nil {
		return err
	}
	w := bufio.NewWriterSize(file, 1<<20)
	w.WriteString(g.head)
	for i := range g.count {
		w.WriteString(g.piece(i))
	}
	w.WriteString(g.tail)
	return errors.Join(w.Flush(), file.Close())
}

// widestProfile is a CPU profile with 500,000 each of samples, locations and names, and 4 million frames.
func widestProfile() generated {
	const most, deep = 500_000, 8
	field := func(number protowire.Number, content []byte) string {
		return string(protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), content))
	}
	numbers := func(values ...int) (message []byte) { // as fields 1, 2 and so on
		for i, value := range values {
			message = protowire.AppendVarint(protowire.AppendTag(message, protowire.Number(i+1), protowire.VarintType),
				uint64(value))
		}
		return message
	}
	const sampleType, sample, location, function, name, duration, stack, line = 1, 2, 4, 5, 6, 10, 1, 4
	head := field(sampleType, numbers(1, 2)) + field(name, nil) + field(name, []byte("cpu")) +
		field(name, []byte("nanoseconds")) +
		string(protowire.AppendVarint([]byte{duration << 3}, uint64(time.Second)))
	return generated{"cpu.pprof", head, most - 3, func(i int) string {
		frames := protowire.AppendVarint(nil, uint64(i+1))
		for j := range deep - 1 {
			frames = protowire.AppendVarint(frames, uint64(1+(i+j)%100))
		}
		return field(sample, append([]byte(field(stack, frames)), 2<<3, 1)) +
			field(location, append(numbers(i+1), field(line, numbers(i+1))...)) +
			field(function, numbers(i+1, i+3)) + field(name, fmt.Appendf(nil, "main.f%d", i))
	}, ""}
}

// gathering reads any request. It answers none for /gather until so many wait, each on a connection of its own.
func gathering(count int64, arrived *atomic.Int64) http.HandlerFunc {
	all := make(chan struct{})
	return func(_ http.ResponseWriter, r *http.Request) {
		io.Copy(io.Discard, r.Body)
		if r.URL.Path != "/gather" {
			return
		} else if arrived.Add(1) == count {
			close(all)
		}
		select {
		case <-all:
		case <-r.Context().Done():
		}
	}
}

// inputs gives the peak RSS that each kind of input takes at its limit.
func (b *bench) inputs() error {
	const connections = 10_000
	var arrived atomic.Int64
	service := httptest.NewServer(gathering(connections, &arrived))
	defer service.Close()
	base, kibibyte := "base: "+service.URL+"\n", strings.Repeat("a", 1<<10)
	scenario := func(text string) generated { return generated{name: "s.yaml", head: base + text} }
	body := generated{"body", "", 256 << 10, each(kibibyte), ""}
	feed := scenario("feeds: {f: f.csv}\nsteps: [{get: '/{{f.id}}'}]")
	entry := `{"request":{"method":"GET","url":"` + service.URL + `/%d"},"response":{"status":200,"content":{"text":"` +
		strings.Repeat(kibibyte, 511) + `"}}}`
	const run = "run --no-observe --timeout 1m --store runs "
	const once = run + "-n1 -c1 "

	fmt.Print("| Input | Peak RSS |\n|---|--:|\n")
	for _, c := range []struct {
		title, command string
		files          []generated
	}{
		{"A run of one URL", run + "-n20000 " + service.URL, nil},
		{
			"100,000 flows under way", run + "-c100000 -n100000 s.yaml",
			[]generated{scenario("steps: [{think: 3s}, {chance: 0.1%, steps: [{get: /}]}]")},
		},
		{"10,000 connections", run + "-c10000 -n10000 " + service.URL + "/gather", nil},
		{"A `--body` of 256 MiB", once + "--body @body " + service.URL, []generated{body}},
		{"A step's `file` of 256 MiB", once + "s.yaml", []generated{body, scenario("steps: [{post: /, file: body}]")}},
		{
			"A scenario of 500,000 keys and values", once + "s.yaml",
			[]generated{{"s.yaml", base + "steps:\n", 166_665, numbered("- get: /%d\n"), ""}},
		},
		{
			"A feed of 256 MiB, in rows of 64 bytes", once + "s.yaml",
			[]generated{feed, {"f.csv", "id,text\n", 4<<20 - 1, numbered("%08d," + kibibyte[:54] + "\n"), ""}},
		},
		{
			"A feed of 256 MiB, in rows of 8 bytes", once + "s.yaml",
			[]generated{feed, {"f.csv", "id\n", 32<<20 - 1, each("1234567\n"), ""}},
		},
		{
			"A HAR of 512 MiB, mostly replies", "import a.har",
			[]generated{{
				"a.har", `{"log":{"entries":[`, 1023, numbered(entry + ","), fmt.Sprintf(entry, 1023) + "]}}",
			}},
		},
		{"An OpenAPI file of 750,000 keys and values", "import api.yaml", []generated{{"api.yaml", "openapi: 3.0.0\ninfo: {title: a, version: '1'}\nservers: [{url: '" + service.URL + "'}]\npaths:\n",
			74_990, numbered("  /p%d:\n    get:\n      responses:\n        '200':\n          description: ok\n"), ""}}},
		{
			"A profile of 500,000 samples and 4 million frames", "diagnose --store runs cpu.pprof",
			[]generated{widestProfile()},
		},
	} {
		if err := b.withFiles(c.files, func(dir string) error {
			command, report := b.bruntIn(dir, c.command)
			if _, err := rig.Measure(command); err != nil {
				return err
			}
			return report(c.title)
		}); err != nil {
			return err
		}
	}
	if arrived.Load() != connections {
		return fmt.Errorf("only %d of the %d connections were made", arrived.Load(), connections)
	}
	other := generated{"other", "", 256<<10 - 4, each(kibibyte), ""}
	if err := b.withFiles([]generated{
		body, other, scenario("steps: [{post: /, file: body}, {post: /, file: other}]"),
	}, func(dir string) error {
		return b.sendToWorker(dir, once+"s.yaml")
	}); err != nil {
		return err
	}
	gateway, err := b.startProxy(b.gateway("gateway", "", ""), setup{upstream: service.Listener.Addr().String()})
	if err != nil {
		return err
	}
	defer gateway.stop()
	time.Sleep(2 * time.Second)
	fmt.Printf("\nThe gateway's RSS at rest: %s\n", stats.FormatBytes(rig.Resident(gateway.pid)))
	return nil
}

func (b *bench) sendToWorker(dir, arguments string) error {
	broker, err := natsd.New()
	if err != nil {
		return err
	}
	defer broker.Stop()
	worker, reportWorker := b.bruntIn(dir, "worker --allow 127.0.0.1 --nats "+broker.URL())
	worker.SysProcAttr.Setpgid = true
	if err := worker.Start(); err != nil {
		return err
	}
	coordinator, report := b.bruntIn(dir, arguments+" --workers 1 --nats "+broker.URL())
	_, err = rig.Measure(coordinator)
	syscall.Kill(-worker.Process.Pid, syscall.SIGINT) // which GNU time lets pass
	err = errors.Join(err, worker.Wait())
	if err != nil {
		return err
	}
	return errors.Join(report("A target of 512 MiB for workers: the coordinator"), reportWorker("The same: a worker"))
}

func (b *bench) withFiles(files []generated, use func(dir string) error) error {
	dir, err := os.MkdirTemp(b.dir, "")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	for _, file := range files {
		if err := file.write(dir); err != nil {
			return err
		}
	}
	return use(dir)
}

// bruntIn is a command, and what prints its peak once it has ended.
func (b *bench) bruntIn(dir, arguments string) (command *exec.Cmd, report func(title string) error) {
	words := strings.Fields(arguments)
	command = rig.Pinned(b.generatorCore, append([]string{b.brunt}, words...)...)
	command.Dir = dir
	peak := b.onScale(command, filepath.Join(dir, words[0]+".peak"))
	return command, func(title string) error {
		bytes, err := peak()
		if err == nil {
			fmt.Printf("| %s | %s |\n", title, stats.FormatBytes(bytes))
		}
		return err
	}
}
