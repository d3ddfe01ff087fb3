package diagnose

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// recorded is a case that `make accuracy-small ACCURACY=-record` wrote.
type recorded struct {
	Want  []string // any is right; one with no line allows any
	Input Input
}

func readCase(t *testing.T, name string) (c recorded) {
	t.Helper()
	file, err := os.Open(filepath.Join("testdata", name+".json.gz"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	unzip, err := gzip.NewReader(file)
	if err == nil {
		err = json.NewDecoder(unzip).Decode(&c)
	}
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func first(d Diagnosis) string {
	if len(d.Findings) == 0 {
		return ""
	}
	f := d.Findings[0]
	if f.File == "" {
		return f.ID
	}
	return fmt.Sprintf("%s %s:%d", f.ID, f.File, f.Line)
}

func (c recorded) isRight(d Diagnosis) bool {
	id, _, _ := strings.Cut(first(d), " ")
	return slices.Contains(c.Want, first(d)) || slices.Contains(c.Want, id)
}

func TestRecordedServices(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.json.gz")
	if len(files) == 0 {
		t.Fatal("no cases")
	}
	for _, file := range files {
		name := strings.TrimSuffix(filepath.Base(file), ".json.gz")
		t.Run(name, func(t *testing.T) {
			c := readCase(t, name)
			d := Diagnose(c.Input)
			if !c.isRight(d) || strings.Contains(strings.Join(d.Warnings, " "), "observed process") {
				t.Errorf("first finding %q, want %q; warning %q", first(d), c.Want, d.Warnings)
			}
			for _, f := range d.Findings {
				t.Log(f.ID, f.Summary, f.Fix, f.Evidence)
				if f.Share < 0 || f.Share > 1 || len(f.Evidence) == 0 || f.Fix == "" {
					t.Errorf("incomplete: %+v", f)
				}
			}
			if d.Budget != nil {
				var shares float64
				for _, row := range d.Budget.Rows {
					shares += row.Share
				}
				if math.Abs(shares-0.95) > 0.0501 {
					t.Errorf("the budget's rows add up to %g", shares)
				}
			}
			checkArithmetic(t, c.Input, d)
			if !reflect.DeepEqual(d, Diagnose(c.Input)) {
				t.Error("a second diagnosis differs")
			}
			// Leaks and the host's limits show at lower rates too.
			if c.Input.Healthy != nil && c.Input.Overloaded && !regexp.MustCompile("-leak|cpu-throttled|fd-limit").MatchString(c.Want[0]) {
				if d := Diagnose(Input{Loaded: c.Input.Healthy}); first(d) != "" {
					t.Errorf("at half its capacity: %s", d.Findings[0].Summary)
				}
			}
		})
	}
}

func TestAnyPartMayBeMissing(t *testing.T) {
	whole := readCase(t, "handlers-leaderboard")
	for missing := range 1 << 5 {
		c := whole
		o := new(*whole.Input.Loaded)
		c.Input.Loaded = o
		for bit, remove := range []func(){
			func() { o.CPU = nil }, func() { o.Allocated, o.Memory = nil, nil }, func() { c.Input.Healthy = nil },
			func() { o.Activity = nil }, func() { o.Rate = 0 },
		} {
			if missing>>bit&1 == 1 {
				remove()
			}
		}
		d := Diagnose(c.Input)
		if _, err := json.Marshal(d); err != nil || missing < 8 && !c.isRight(d) {
			t.Errorf("without parts %05b: %q, %v", missing, first(d), err)
		}
	}
}

func TestProcessThatDidNotGetTheLoad(t *testing.T) {
	for times, want := range map[float64]string{3: "only part of the load", 50: "not the one that got the load"} {
		c := readCase(t, "handlers-leaderboard")
		c.Input.Loaded.Rate *= times
		c.Input.Healthy.Rate *= times
		if d := Diagnose(c.Input); !strings.Contains(strings.Join(d.Warnings, " "), want) ||
			times == 50 && len(d.Findings) > 0 {
			t.Errorf("at %g times its rate: %q, %q", times, d.Warnings, first(d))
		}
	}
}

func TestAKeyIsHotOnlyByItsShareAndItsStoresCost(t *testing.T) {
	spread, elsewhere := readCase(t, "known-billboard"), readCase(t, "handlers-small-pool")
	elsewhere.Input.Loaded.HotKeys = slices.Clone(spread.Input.Loaded.HotKeys)
	spread.Input.Loaded.HotKeys[0].Share = 0.1
	for _, c := range []recorded{spread, elsewhere} {
		if d := Diagnose(c.Input); len(d.Findings) == 0 ||
			slices.ContainsFunc(d.Findings, func(f Finding) bool { return f.ID == "hot-key" }) {
			t.Errorf("%+v", d.Findings)
		}
	}
}

func TestAPoolIsNotTooSmallWhenTheCoresAreFull(t *testing.T) {
	c := readCase(t, "handlers-small-pool")
	c.Input.Healthy = nil
	if d := Diagnose(c.Input); !strings.HasPrefix(first(d), "pool-too-small") {
		t.Fatalf("%+v", d.Findings)
	}
	c.Input.Loaded.Process.Cores, c.Input.Loaded.Process.RunQueue = 0.95, 1.4
	d := Diagnose(c.Input)
	blamesPool := slices.ContainsFunc(d.Findings, func(f Finding) bool { return strings.HasPrefix(f.Resource, "pool") })
	if blamesPool || !strings.Contains(strings.Join(d.Warnings, ""), "other processes") {
		t.Errorf("%q, %q", first(d), d.Warnings)
	}
}
