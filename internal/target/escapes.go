package target

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Escape is the compiler's account of a value that it put on the heap.
type Escape struct {
	Value  string // "make([]byte, n)"
	Reason string // "too large for stack"
	At     string // "store.go:41", where that reason applies; may be empty
}

// Escapes compiles the package of a source file again, to ask what on one line
// goes to the heap and why.
func Escapes(ctx context.Context, file string, line int) ([]Escape, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	var report bytes.Buffer
	// Listing with -export compiles, and links nothing.
	command := exec.CommandContext(ctx, "go", "list", "-export", "-gcflags=-m=2", ".")
	command.Dir, command.Stderr, command.WaitDelay = filepath.Dir(file), &report, stopGrace
	if err := command.Run(); err != nil {
		return nil, fmt.Errorf("go list: %w", err)
	}
	return parseEscapes(report.String(), filepath.Base(file), line), nil
}

var (
	diagnostic = regexp.MustCompile(`^(.+?):(\d+):\d+: (.*)$`)
	escapeHead = regexp.MustCompile(`^(\S.*) escapes to heap(?: in .*)?:$`)
	escapeStep = regexp.MustCompile(`^ +from .* \(([^()]+)\) at (.+?:\d+):\d+$`)
)

// parseEscapes gives each value's last step to the heap, which is the one to change.
func parseEscapes(report, file string, line int) (escapes []Escape) {
	const maxEscapes = 3
	reading := false
	for text := range strings.Lines(report) {
		m := diagnostic.FindStringSubmatch(strings.TrimRight(text, "\r\n"))
		if m == nil || filepath.Base(m[1]) != file || m[2] != strconv.Itoa(line) {
			continue
		}
		if head := escapeHead.FindStringSubmatch(m[3]); head != nil {
			reading = len(escapes) < maxEscapes
			if reading {
				escapes = append(escapes, Escape{Value: head[1]})
			}
		} else if step := escapeStep.FindStringSubmatch(m[3]); step != nil && reading {
			last := &escapes[len(escapes)-1]
			last.Reason, last.At = step[1], filepath.Base(step[2])
			if last.At == file+":"+m[2] {
				last.At = ""
			}
		} else if !strings.HasPrefix(m[3], " ") {
			reading = false
		}
	}
	return escapes
}
