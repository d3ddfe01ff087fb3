package report

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/brunt-dev/brunt/internal/store"
)

const (
	someLatency = `{"mean": 1, "p50": 1, "p99": 2}`
	someStep    = `{"rate": 5, "ok_rate": 5, "latency_ms": ` + someLatency + `, "service": {}}`
	someTrials  = `"goal": "p99", "detectable": 0.2, "pairs": [{"a": {"figures": {"p99": 1}}, "b": {}}], "changes": [{"metric": "p99", "a": 1, "b": 2, "change": 1, "low": 0.5, "high": 1.5}]`
	someLoad    = `"requests": {"scheduled": 9, "sent": 9, "ok": 9}, `
	someSLO     = `"slo": {"met": true, "objective": "p99<1s"}, `
)

// kinds has a run for each way in which one part of it implies another.
var kinds = []string{
	`"stopped": "crashed", "launch": {"death": "exited"}`,
	`"connections": {"reused": 0.5, "resumed": 0.5, "connect_ms": ` + someLatency + `, "handshake_ms": ` + someLatency + `}, "status": {"200": 9}`,
	`"unit": "connections", "streams": {"opened": 1}, "flows": {}, "rate": {"asked": 1, "flows": 1}, "parts": [{"flow": "f", "step": "s", "slo": {}}], "workers": [{"name": "w", "region": "r"}], "regions": [{"name": "r"}]`,
	`"target": {"observed": "api"}, "vitals": {}, "process": {}, "alerts": [{"kind": "function"}], "provenance": {"commit": "abc"}`,
	someSLO + `"capacity": {"rate": 5, "fails_at": 6, "conclusive": true, "steps": [` + someStep + `]}`,
	someSLO + `"capacity": {"rate": 0, "fails_at": 6, "conclusive": true, "by": "connections", "steps": [` + someStep + `]}`,
	`"ab": {"verdict": "worse", ` + someTrials + `}`,
	`"ab": {"verdict": "same", ` + someTrials + `}`,
	`"ab": {"verdict": "inconclusive", ` + someTrials + `}`,
	`"launch": {"built": "."}, "tune": {"confirmed": true, "shares": [{"settings": [{"name": "PGO", "value": "default.pgo", "way": "build"}]}], "next": [{"id": "a"}], ` + someTrials + `}`,
	`"faults": [{"name": "f"}], "phases": [{"name": "before"}, {"name": "during", "faults": ["f"], "proxies": [{"amplification": 2}], "slo": {}}, {"name": "after", "faults": ["f"], "recovery": {"seconds": 1}}]`,
	`"breaking_points": [{"conclusive": true, "holds": {}, "steps": [` + someStep + `]}, {"conclusive": true, "fails_at": {}}]`,
}

// withoutEach shows a JSON value without each of its parts in turn.
func withoutEach(value any, path string, show func(rest any, removed string)) {
	switch value := value.(type) {
	case map[string]any:
		for key, part := range value {
			rest := maps.Clone(value)
			delete(rest, key)
			show(rest, path+"."+key)
			withoutEach(part, path+"."+key, func(less any, removed string) {
				rest[key] = less
				show(rest, removed)
			})
		}
	case []any:
		for i, part := range first(value, 3) {
			rest := slices.Clone(value)
			show(slices.Delete(slices.Clone(value), i, i+1), fmt.Sprint(path, ".", i))
			withoutEach(part, fmt.Sprint(path, ".", i), func(less any, removed string) {
				rest[i] = less
				show(rest, removed)
			})
		}
	}
}

func TestARunOpensWithoutAnyOnePart(t *testing.T) {
	decode := func(text []byte, into any) {
		if err := json.Unmarshal(text, into); err != nil {
			t.Fatalf("%s: %v", text, err)
		}
	}
	stored, _ := json.Marshal(storedRun(t))
	texts := [][]byte{stored}
	for _, kind := range kinds {
		texts = append(texts, []byte("{"+someLoad+kind+"}"))
	}
	for i, text := range texts {
		var value any
		whole := new(store.Run)
		decode(text, &value)
		decode(text, whole)
		withoutEach(value, "", func(rest any, removed string) {
			defer func() {
				if problem := recover(); problem != nil {
					t.Errorf("run %d without %s: %v\n%s", i, removed, problem, debug.Stack())
				}
			}()
			run := new(store.Run)
			text, _ := json.Marshal(rest)
			decode(text, run)
			Summary(io.Discard, run, "")
			Markdown(run)
			JUnit(io.Discard, run)
			for _, table := range append([]string{""}, Tables...) {
				CSV(io.Discard, run, table)
			}
			if err := HTML(io.Discard, Profiled{Run: run}, &Profiled{Run: whole}); err != nil {
				t.Errorf("run %d without %s: %v", i, removed, err)
			}
			Compare(run, whole).Write(io.Discard)
			Compare(whole, run).Write(io.Discard)
			entries := []store.Entry{{Run: run}, {Run: whole}}
			Runs(io.Discard, entries)
			series, leftOut := Trends(entries)
			WriteTrends(io.Discard, series, leftOut)
		})
	}
}
