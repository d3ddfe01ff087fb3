package diagnose

import (
	"compress/gzip"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/brunt-dev/brunt/internal/observe"
)

// recorded is a case that `make clinic CLINIC=-record` wrote.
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
	return f.ID + " " + f.Site.String()
}

func (c recorded) isRight(d Diagnosis) bool {
	id, _, _ := strings.Cut(first(d), " ")
	return slices.Contains(c.Want, first(d)) || slices.Contains(c.Want, id)
}

func TestRecordedPatients(t *testing.T) {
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
				if t.Log(f.ID, f.Summary, f.Fix, f.Evidence); f.Share < 0 || f.Share > 1 || len(f.Evidence) == 0 || f.Fix == "" {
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
			if !reflect.DeepEqual(d, Diagnose(c.Input)) {
				t.Error("a second diagnosis differs")
			}
			// Leaks and the host's limits show at lower rates too.
			if c.Input.Healthy != nil && c.Input.Strained && !containsAny(c.Want[0], []string{"-leak", "cpu-throttled", "fd-limit"}) {
				if d := Diagnose(Input{Loaded: c.Input.Healthy}); first(d) != "" {
					t.Errorf("at half its capacity: %s", d.Findings[0].Summary)
				}
			}
		})
	}
}

func TestAnyPartMayBeMissing(t *testing.T) {
	for missing := range 1 << 5 {
		c := readCase(t, "patients-leaderboard")
		o := c.Input.Loaded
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
		c := readCase(t, "patients-leaderboard")
		c.Input.Loaded.Rate *= times
		c.Input.Healthy.Rate *= times
		if d := Diagnose(c.Input); !strings.Contains(strings.Join(d.Warnings, " "), want) || times == 50 && len(d.Findings) > 0 {
			t.Errorf("at %g times its rate: %q, %q", times, d.Warnings, first(d))
		}
	}
}

func TestSiteIsTheUsersOwnCode(t *testing.T) {
	for _, c := range []struct{ want, stack string }{
		{"store.go:2", "sync.(*Mutex).Lock /go/src/sync/mutex.go; main.get /app/store.go; main.handle /app/main.go"},
		{"store.go:3", "sync.(*Mutex).Lock /go/src/sync/mutex.go; x.org/l.F /home/u/go/pkg/mod/x.org/l@v1.0.0/l.go; app/store.Get /app/store.go"},
		{"chat.go:3", "github.com/brunt-dev/brunt/internal/wire/poll.F /brunt/internal/wire/poll/s.go; github.com/brunt-dev/brunt/kit/hub.F /brunt/kit/hub/c.go; main.say /app/chat.go"},
		{"store.go:2", "x.org/l.F /app/vendor/x.org/l/l.go; main.get /app/store.go"},
		{"store.go:3", "sync.(*Mutex).Lock sync/mutex.go; x.org/l.F x.org/l@v1.0.0/l.go; app/store.Get app/store/store.go"},
		{"store.go:2", "sync.(*Mutex).Lock /go/src/sync/mutex.go; database/store.Get /app/store/store.go"},
		{"main.go:3", "os.Open /go/src/os/file.go; main.main.StripPrefix.func2 /go/src/net/http/server.go; main.log /app/main.go"},
		{"store.go:2", "sync.(*Mutex).Lock C:/Program/Go/src/sync/mutex.go; main.get[go.shape.*a/b.T] C:/app/store.go"},
		{"app.go:2", "x.org/l.F x.org/l@v1.0.0/l.go; x.org/app.F x.org/app@v1.0.0/app.go; x.org/app.G x.org/app@v1.0.0/app.go; github.com/gin-gonic/gin.F gin@v1.0.0/gin.go"},
	} {
		var stack observe.Stack
		for i, frame := range strings.Split(c.stack, "; ") {
			function, file, _ := strings.Cut(frame, " ")
			stack = append(stack, observe.Frame{Func: function, File: file, Line: i + 1})
		}
		if got := siteOf(stack).String(); got != c.want {
			t.Errorf("%s: %s, want %s", c.stack, got, c.want)
		}
	}
}

func TestAKeyIsHotOnlyByItsShareAndItsStoresCost(t *testing.T) {
	spread, elsewhere := readCase(t, "known-billboard"), readCase(t, "patients-small-pool")
	elsewhere.Input.Loaded.HotKeys = slices.Clone(spread.Input.Loaded.HotKeys)
	spread.Input.Loaded.HotKeys[0].Share = 0.1
	for _, c := range []recorded{spread, elsewhere} {
		if d := Diagnose(c.Input); len(d.Findings) == 0 || slices.ContainsFunc(d.Findings, func(f Finding) bool { return f.ID == "hot-key" }) {
			t.Errorf("%+v", d.Findings)
		}
	}
}

func TestAHandlerIsNamedThroughItsAdapters(t *testing.T) {
	for functions, want := range map[string]string{
		"main.load main.getUser main.private.func1 main.open.func1": "main.getUser",
		"main.load main.routes.func1":                               "main.routes.func1",
		"main.load main.getUser":                                    "main.getUser",
	} {
		var stack observe.Stack
		for function := range strings.FieldsSeq(functions) {
			stack = append(stack, observe.Frame{Func: function, File: "/app/main.go"})
		}
		if got := handlerOf(append(stack, observe.Frame{Func: "net/http.HandlerFunc.ServeHTTP", File: "/go/src/net/http/server.go"})); got != want {
			t.Errorf("%s: %s", functions, got)
		}
	}
}

func TestAPoolIsNotTooSmallWhenTheCoresAreFull(t *testing.T) {
	c := readCase(t, "patients-small-pool")
	c.Input.Healthy = nil
	if d := Diagnose(c.Input); !strings.HasPrefix(first(d), "pool-too-small") {
		t.Fatalf("%+v", d.Findings)
	}
	c.Input.Loaded.Process.Cores, c.Input.Loaded.Process.RunQueue = 0.95, 1.4
	if d := Diagnose(c.Input); len(d.Findings) > 0 || !strings.Contains(strings.Join(d.Warnings, ""), "other processes") {
		t.Errorf("%+v, %q", d.Findings, d.Warnings)
	}
}

func TestAWaitInAFrameworksLoggerHasItsLine(t *testing.T) {
	stack := observe.Stack{
		{Func: "os.(*File).Write", File: "os/file.go"},
		{Func: "github.com/gin-gonic/gin.LoggerWithConfig.func1", File: "github.com/gin-gonic/gin@v1.11.0/logger.go", Line: 312},
		{Func: "github.com/gin-gonic/gin.(*Context).Next", File: "github.com/gin-gonic/gin@v1.11.0/context.go"},
		{Func: "net/http.(*conn).serve", File: "net/http/server.go"},
	}
	wrapped := slices.Insert(slices.Clone(stack), 3, observe.Frame{Func: "main.serve", File: "shop/main.go", Line: 7})
	if alone, called := loggingSite(stack).String(), loggingSite(wrapped).String(); alone != "logger.go:312" || called != "main.go:7" {
		t.Errorf("got %s and %s", alone, called)
	}
}

func TestGinsLoggerIsLoggingButNotWhatItCalls(t *testing.T) {
	logger, next := observe.Frame{Func: "github.com/gin-gonic/gin.LoggerWithConfig.func1"}, observe.Frame{Func: "github.com/gin-gonic/gin.(*Context).Next"}
	if logging(observe.Stack{{Func: "fmt.Sprintf"}, logger, next}) != 1 || logging(observe.Stack{{Func: "main.handle"}, next, logger, next}) != -1 {
		t.Error("they were not told apart")
	}
}
