package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	_ "net/http/pprof"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) {
	demoHold, demoBudget = time.Second, 25*time.Second
	testscript.Main(m, map[string]func(){
		"brunt": Process, "exits": exits, "service": service, "jammed": jammed, "pooled": pooled, "relaying": relaying, "orders": orders,
	})
}

// exits runs a command, and succeeds if it ends with one of the comma-separated codes.
func exits() {
	command := exec.Command(os.Args[2], os.Args[3:]...)
	command.Stdout, command.Stderr = os.Stdout, os.Stderr
	command.Run()
	if code := strconv.Itoa(command.ProcessState.ExitCode()); !slices.Contains(strings.Split(os.Args[1], ","), code) {
		fmt.Fprintf(os.Stderr, "exit code %s, want %s\n", code, os.Args[1])
		os.Exit(1)
	}
}

// service is slow to get ready, has pprof on a second port, and crashes on request.
func service() {
	fmt.Println("connecting with", os.Args[1:], "to postgres://app:opensesame@db/app")
	go http.ListenAndServe("127.0.0.1:0", nil)
	var hits atomic.Int64
	http.ListenAndServe(os.Args[1], http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if n := hits.Add(1); n <= 3 {
			w.WriteHeader(http.StatusServiceUnavailable)
		} else if n > 20 && r.URL.Path == "/crash" {
			go panic("out of luck")
		}
	}))
}

// target serves each script a few routes, and counts the requests to them.
type target struct{ hits atomic.Int64 }

func (t *target) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	route, argument, _ := strings.Cut(r.URL.Path[1:], "/")
	if route == "debug" {
		http.NotFound(w, r)
		return
	}
	if route == "metrics" {
		fmt.Fprint(w, "process_cpu_seconds_total 1\nprocess_open_fds 99\nprocess_max_fds 100\n")
		return
	}
	n := t.hits.Add(1)
	switch route {
	case "status":
		status, _ := strconv.Atoi(argument)
		w.Header().Set("Location", "/login")
		w.WriteHeader(status)
	case "sleep":
		d, _ := time.ParseDuration(argument)
		select {
		case <-time.After(d):
		case <-r.Context().Done():
		}
	case "half":
		w.WriteHeader([]int{200, 503}[n%2])
	case "private":
		body, _ := io.ReadAll(r.Body)
		if r.Header.Get("Authorization") != "Bearer opensesame" || r.Method != "PUT" || string(body) != "{\"a\":1}\n" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprintf(w, "\x1b[2Jyou sent %s", r.Header.Get("Authorization"))
	}
}

func TestScripts(t *testing.T) {
	t.Parallel()
	var scripts atomic.Int32
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			served := new(target)
			server := httptest.NewServer(served)
			env.Defer(server.Close)
			env.Values["target"] = served
			env.Setenv("URL", server.URL)
			// An address of its own, which no other test's client port can take.
			env.Setenv("FREE", fmt.Sprintf("127.%d.%d.%d:18080", scripts.Add(1), 1+os.Getpid()/250%250, 1+os.Getpid()%250))
			cache, _ := exec.Command("go", "env", "GOCACHE").Output()
			env.Setenv("GOCACHE", strings.TrimSpace(string(cache)))
			env.Setenv("GOFLAGS", os.Getenv("GOFLAGS"))
			source, _ := os.Getwd()
			env.Setenv("SOURCE", source)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"json": checkJSON, "hits": checkHits, "await-hits": awaitHits, "stored": checkStored,
			"exists-soon": awaitFile, "answers-soon": awaitListener,
		},
	})
}

// checkJSON takes PATH=REGEXP pairs, and matches each against that part of stdout.
func checkJSON(ts *testscript.TestScript, _ bool, pairs []string) {
	var whole any
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &whole))
	for _, pair := range pairs {
		path, want, _ := strings.Cut(pair, "=")
		part := whole
		for key := range strings.SplitSeq(path, ".") {
			found := false
			switch container := part.(type) {
			case map[string]any:
				part, found = container[key]
			case []any:
				if i, _ := strconv.Atoi(key); i < len(container) {
					part, found = container[i], true
				}
			}
			if !found {
				ts.Fatalf("there is no %s", path)
			}
		}
		if got := fmt.Sprint(part); !regexp.MustCompile("^(" + want + ")$").MatchString(got) {
			ts.Fatalf("%s is %s, want %s", path, got, want)
		}
	}
}

// checkHits checks how many requests have come since it last did.
func checkHits(ts *testscript.TestScript, _ bool, arguments []string) {
	if got := ts.Value("target").(*target).hits.Swap(0); fmt.Sprint(got) != arguments[0] {
		ts.Fatalf("%d requests arrived", got)
	}
}

func awaitHits(ts *testscript.TestScript, _ bool, arguments []string) {
	want, _ := strconv.ParseInt(arguments[0], 10, 64)
	for deadline := time.Now().Add(time.Minute); ts.Value("target").(*target).hits.Load() < want; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			ts.Check(errors.New("they never came"))
		}
	}
}

func awaitFile(ts *testscript.TestScript, _ bool, arguments []string) {
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(5 * time.Millisecond) {
		if _, err := os.Stat(ts.MkAbs(arguments[0])); err == nil || time.Now().After(deadline) {
			ts.Check(err)
			return
		}
	}
}

func awaitListener(ts *testscript.TestScript, _ bool, arguments []string) {
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(5 * time.Millisecond) {
		if conn, err := net.Dial("tcp", arguments[0]); err == nil || time.Now().After(deadline) {
			ts.Check(err)
			conn.Close()
			return
		}
	}
}

// checkStored looks for text in every file of every run in a store.
func checkStored(ts *testscript.TestScript, negated bool, arguments []string) {
	files, _ := filepath.Glob(ts.MkAbs(arguments[0] + "/*/*"))
	found := slices.ContainsFunc(files, func(file string) bool {
		return strings.Contains(ts.ReadFile(file), arguments[1])
	})
	if len(files) == 0 || found == negated {
		ts.Fatalf("in %d files, found is %v", len(files), found)
	}
}
