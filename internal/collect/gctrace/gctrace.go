// Package gctrace reads the lines that a service prints under GODEBUG=gctrace=1.
package gctrace

import (
	"bytes"
	"context"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/brunt-dev/brunt/internal/collect/snapshot"
)

// A gctrace line's clock figures are a stop, the marking and another stop. Its
// CPU figures split the marking into assists, background and idle time. Its
// heap sizes are at the start, at the end, and live.
var collectionLine = regexp.MustCompile(strings.ReplaceAll(
	`^gc \d+ @[\d.]+s \d+%[^:]*: (N)\+N\+(N) ms clock, (N)\+(N)/(N)/N\+(N) ms cpu, N->(N)->(N) MB, (N) MB goal,.* (N) P( \(forced\))?`,
	"N", `\d{1,9}(?:\.\d+)?`))

// Totals sums those lines.
type Totals struct {
	snapshot.Runtime
	LongestPause time.Duration // the longest time for which one cycle stopped the world
}

// Take reports whether line is one of the collector's, and if so adds it.
func (t *Totals) Take(line []byte) bool {
	if !bytes.HasPrefix(line, []byte("gc ")) {
		return false
	}
	match := collectionLine.FindSubmatch(line)
	if match == nil {
		return false
	}
	figure := func(i int) float64 {
		n, _ := strconv.ParseFloat(string(match[i]), 64)
		return n
	}
	// Sizes are rounded down to a mebibyte.
	size := func(i int) float64 { return (figure(i) + 0.5) * (1 << 20) }
	t.LongestPause = max(t.LongestPause, time.Duration((figure(1)+figure(2))*float64(time.Millisecond)))
	t.CollectorSeconds += (figure(3) + figure(4) + figure(5) + figure(6)) / 1e3
	t.AllocatedBytes += max(size(7)-t.LiveBytes, 0)
	t.LiveBytes, t.GoalBytes, t.Procs = size(8), size(9), figure(10)
	t.Cycles++
	if match[11] != nil {
		t.Forced++
	}
	return true
}

// Source returns what a service's lines have said so far.
type Source func() snapshot.Runtime

// Poll implements snapshot.Source.
func (s Source) Poll(_ context.Context, now *snapshot.Snapshot) error {
	traced := s()
	if traced.Cycles == 0 {
		return nil
	}
	if now.Runtime != nil {
		traced.Goroutines = now.Runtime.Goroutines
	}
	now.Runtime = &traced
	return nil
}
