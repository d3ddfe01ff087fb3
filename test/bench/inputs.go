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

// generatedFile describes a file that consists of a head, count pieces and a tail.
type generatedFile struct {
	name, head string
	count      int
	piece      func(i int) string
	tail       string
}

func constant(text string) func(int) string { return func(int) string { return text } }

func numbered(format string) func(int) string {
	return func(i int) string { return fmt.Sprintf(format, i) }
}

func (f generatedFile) write(dir string) error {
	file, err := os.Create(filepath.Join(dir, f.name))
	if err != nil {
		return err
	}
	writer := bufio.NewWriterSize(file, 1<<20)
	writer.WriteString(f.head)
	for i := range f.count {
		writer.WriteString(f.piece(i))
	}
	writer.WriteString(f.tail)
	return errors.Join(writer.Flush(), file.Close())
}

// These are field numbers in pprof's profile.proto.
const (
	profileSampleType    = 1
	profileSample        = 2
	profileLocation      = 4
	profileFunction      = 5
	profileString        = 6
	profileDurationNanos = 10
	sampleStack          = 1
	sampleValue          = 2
	locationLine         = 4
)

// largestProfile is a CPU profile with 500,000 each of samples, locations and names, and 4 million frames.
func largestProfile() generatedFile {
	const maxEntries, stackDepth = 500_000, 8
	fixedStrings := []string{"", "cpu", "nanoseconds"}
	head := bytesField(profileSampleType, varintFields(1, 2))
	for _, text := range fixedStrings {
		head += bytesField(profileString, text)
	}
	head += varintField(profileDurationNanos, uint64(time.Second))

	// Each piece adds a function, its name, a location in it, and a sample whose stack starts there.
	piece := func(i int) string {
		id := i + 1
		stack := protowire.AppendVarint(nil, uint64(id))
		for depth := range stackDepth - 1 {
			stack = protowire.AppendVarint(stack, uint64(1+(i+depth)%100))
		}
		nameIndex := i + len(fixedStrings)
		sample := bytesField(profileSample, bytesField(sampleStack, string(stack))+varintField(sampleValue, 1))
		location := bytesField(profileLocation, varintFields(id)+bytesField(locationLine, varintFields(id)))
		function := bytesField(profileFunction, varintFields(id, nameIndex))
		name := bytesField(profileString, fmt.Sprintf("main.f%d", i))
		return sample + location + function + name
	}
	return generatedFile{name: "cpu.pprof", head: head, count: maxEntries - len(fixedStrings), piece: piece}
}

func bytesField(number protowire.Number, content string) string {
	tag := protowire.AppendTag(nil, number, protowire.BytesType)
	return string(protowire.AppendString(tag, content))
}

func varintField(number protowire.Number, value uint64) string {
	tag := protowire.AppendTag(nil, number, protowire.VarintType)
	return string(protowire.AppendVarint(tag, value))
}

// varintFields encodes the values as fields 1, 2 and so on.
func varintFields(values ...int) (message string) {
	for i, value := range values {
		message += varintField(protowire.Number(i+1), uint64(value))
	}
	return message
}

// barrierHandler reads any request. It holds the requests for /gather until count of them have arrived, which forces
// the client to open that many connections.
func barrierHandler(count int64, arrived *atomic.Int64) http.HandlerFunc {
	released := make(chan struct{})
	return func(_ http.ResponseWriter, r *http.Request) {
		io.Copy(io.Discard, r.Body)
		if r.URL.Path != "/gather" {
			return
		}
		if arrived.Add(1) == count {
			close(released)
		}
		select {
		case <-released:
		case <-r.Context().Done():
		}
	}
}

const (
	runArguments     = "run --no-observe --timeout 1m --store runs "
	runOnceArguments = runArguments + "-n1 -c1 "
)

var (
	kibibyte    = strings.Repeat("a", 1<<10)
	largestBody = generatedFile{name: "body", count: 256 << 10, piece: constant(kibibyte)}
)

// inputCase is a command of brunt's, and the files that it reads.
type inputCase struct {
	title, arguments string
	files            []generatedFile
}

func scenarioFile(origin, text string) generatedFile {
	return generatedFile{name: "s.yaml", head: "base: " + origin + "\n" + text}
}

// inputCases returns a case for each kind of input at its limit. Those that send requests send them to origin.
func inputCases(origin string) []inputCase {
	thinking := scenarioFile(origin, "steps: [{think: 3s}, {chance: 0.1%, steps: [{get: /}]}]")
	upload := scenarioFile(origin, "steps: [{post: /, file: body}]")
	manySteps := scenarioFile(origin, "steps:\n")
	manySteps.count = 166_665
	manySteps.piece = numbered("- get: /%d\n")

	feedReader := scenarioFile(origin, "feeds: {f: f.csv}\nsteps: [{get: '/{{f.id}}'}]")
	longRows := generatedFile{
		name:  "f.csv",
		head:  "id,text\n",
		count: 4<<20 - 1,
		piece: numbered("%08d," + kibibyte[:54] + "\n"),
	}
	shortRows := generatedFile{name: "f.csv", head: "id\n", count: 32<<20 - 1, piece: constant("1234567\n")}

	entry := `{"request":{"method":"GET","url":"` + origin + `/%d"},"response":{"status":200,"content":{"text":"` +
		strings.Repeat(kibibyte, 511) + `"}}}`
	har := generatedFile{
		name:  "a.har",
		head:  `{"log":{"entries":[`,
		count: 1023,
		piece: numbered(entry + ","),
		tail:  fmt.Sprintf(entry, 1023) + "]}}",
	}
	openAPI := generatedFile{
		name:  "api.yaml",
		head:  "openapi: 3.0.0\ninfo: {title: a, version: '1'}\nservers: [{url: '" + origin + "'}]\npaths:\n",
		count: 74_990,
		piece: numbered("  /p%d:\n    get:\n      responses:\n        '200':\n          description: ok\n"),
	}

	type files = []generatedFile
	const runScenarioOnce = runOnceArguments + "s.yaml"
	return []inputCase{
		{"A run of one URL", runArguments + "-n20000 " + origin, nil},
		{"100,000 flows under way", runArguments + "-c100000 -n100000 s.yaml", files{thinking}},
		{"10,000 connections", runArguments + "-c10000 -n10000 " + origin + "/gather", nil},
		{"A `--body` of 256 MiB", runOnceArguments + "--body @body " + origin, files{largestBody}},
		{"A step's `file` of 256 MiB", runScenarioOnce, files{largestBody, upload}},
		{"A scenario of 500,000 keys and values", runScenarioOnce, files{manySteps}},
		{"A feed of 256 MiB, in rows of 64 bytes", runScenarioOnce, files{feedReader, longRows}},
		{"A feed of 256 MiB, in rows of 8 bytes", runScenarioOnce, files{feedReader, shortRows}},
		{"A HAR of 512 MiB, mostly responses", "import a.har", files{har}},
		{"An OpenAPI file of 750,000 keys and values", "import api.yaml", files{openAPI}},
		{
			"A profile of 500,000 samples and 4 million frames", "diagnose --store runs cpu.pprof",
			files{largestProfile()},
		},
	}
}

// inputs measures the peak RSS for each kind of input at its limit.
func (b *bench) inputs() error {
	const connections = 10_000
	var arrived atomic.Int64
	service := httptest.NewServer(barrierHandler(connections, &arrived))
	defer service.Close()

	fmt.Print("| Input | Peak RSS |\n|---|--:|\n")
	for _, c := range inputCases(service.URL) {
		if err := b.measureInput(c); err != nil {
			return err
		}
	}
	if arrived.Load() != connections {
		return fmt.Errorf("only %d of the %d connections were made", arrived.Load(), connections)
	}
	if err := b.measureFleetInput(service.URL); err != nil {
		return err
	}
	return b.measureIdleGateway(service.Listener.Addr().String())
}

func (b *bench) measureInput(c inputCase) error {
	return b.withFiles(c.files, func(dir string) error {
		command, report := b.bruntIn(dir, c.arguments)
		if _, err := rig.Measure(command); err != nil {
			return err
		}
		return report(c.title)
	})
}

// measureFleetInput has a coordinator send a scenario with 512 MiB of files to a worker.
func (b *bench) measureFleetInput(origin string) error {
	files := []generatedFile{
		largestBody,
		{name: "other", count: 256<<10 - 4, piece: constant(kibibyte)},
		scenarioFile(origin, "steps: [{post: /, file: body}, {post: /, file: other}]"),
	}
	return b.withFiles(files, func(dir string) error { return b.sendToWorker(dir, runOnceArguments+"s.yaml") })
}

func (b *bench) measureIdleGateway(upstream string) error {
	gateway, err := b.startProxy(b.gateway("gateway", "", ""), proxySetup{upstream: upstream})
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
	// GNU time ignores SIGINT, so it outlives the worker and writes the peak.
	syscall.Kill(-worker.Process.Pid, syscall.SIGINT)
	err = errors.Join(err, worker.Wait())
	if err != nil {
		return err
	}
	return errors.Join(report("A target of 512 MiB for workers: the coordinator"), reportWorker("The same: a worker"))
}

func (b *bench) withFiles(files []generatedFile, use func(dir string) error) error {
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

// bruntIn returns a command that runs brunt in dir, and a function that prints its peak RSS after it has ended.
func (b *bench) bruntIn(dir, arguments string) (command *exec.Cmd, report func(title string) error) {
	words := strings.Fields(arguments)
	command = rig.Pinned(b.generatorCore, append([]string{b.brunt}, words...)...)
	command.Dir = dir
	peak := b.trackPeakRSS(command, filepath.Join(dir, words[0]+".peak"))
	return command, func(title string) error {
		bytes, err := peak()
		if err == nil {
			fmt.Printf("| %s | %s |\n", title, stats.FormatBytes(bytes))
		}
		return err
	}
}
