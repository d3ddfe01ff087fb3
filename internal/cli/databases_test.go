package cli

import (
	"bytes"
	"database/sql"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/brunt-dev/brunt/internal/backend"
	"github.com/brunt-dev/brunt/internal/store"
)

// shop is a PostgreSQL whose orders lack an index.
type shop struct {
	*backend.Server
	db *sql.DB
}

const (
	ordersOfAUser = "SELECT count(*) FROM orders WHERE user_id = $1 AND note <> 'kestrel'"
	wantedIndex   = "CREATE INDEX CONCURRENTLY orders_user_id_idx ON orders (user_id)"
)

func newShop(t *testing.T) shop { return newShopOf(t, 100_000) }

func newShopOf(t *testing.T, orders int) shop {
	s := shop{Server: backend.For(t)(backend.Postgres())}
	s.db, _ = sql.Open("pgx", s.URL())
	s.db.SetMaxOpenConns(2)
	t.Cleanup(func() { s.db.Close() })
	_, err := s.db.Exec(`CREATE EXTENSION pg_stat_statements;
		CREATE TABLE orders AS SELECT i AS id, i % 10000 AS user_id, md5(i::text) AS note FROM generate_series(1, ` + strconv.Itoa(orders) + `) i;
		ANALYZE orders`)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func (s shop) indexes(t *testing.T) int {
	var count int
	if err := s.db.QueryRow("SELECT count(*) FROM pg_indexes WHERE tablename = 'orders'").Scan(&count); err != nil {
		t.Fatal(err)
	}
	return count
}

func serveCommands(db *sql.DB) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/orders" {
			http.NotFound(w, r)
		} else if _, err := db.Exec(ordersOfAUser, 7); err != nil {
			http.Error(w, "failed", http.StatusInternalServerError)
		}
	}
}

// orders is a service with no profiles. Its arguments are its address and its database.
func orders() {
	db, _ := sql.Open("pgx", os.Args[2])
	// However busy the machine is, requests then wait in the database, where brunt can see them.
	const connections = 16
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	http.ListenAndServe(os.Args[1], serveCommands(db))
}

func TestAnUnreachableServerIsExit3BeforeAnyLoad(t *testing.T) {
	t.Parallel()
	var requests atomic.Int64
	service := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer service.Close()
	closed, _ := backend.FreeAddress()
	for _, named := range []string{"--postgres=postgres://u:kestrel@%s/d", "--mysql=u:kestrel@tcp(%s)/d", "--redis=redis://:kestrel@%s"} {
		for _, command := range []string{"run", "find", "tune"} {
			var output bytes.Buffer
			code := Main(t.Context(),
				[]string{command, service.URL, fmt.Sprintf(named, closed), "--store", t.TempDir()}, &output, &output)
			if text := output.String(); code != exitCouldNotRun || !strings.Contains(text, closed) ||
				strings.Contains(text, "kestrel") {
				t.Errorf("%s %s: exit %d: %s", command, named, code, text)
			}
		}
	}
	if requests.Load() > 0 {
		t.Errorf("%d requests were sent", requests.Load())
	}
}

func TestAServiceWithNoProfilesGetsItsMissingIndex(t *testing.T) {
	t.Parallel()
	for name, load := range map[string]string{"with a queue": "-c 4", "with none": "-R 25"} {
		t.Run(name, func(t *testing.T) { findMissingIndex(t, load) })
	}
}

func findMissingIndex(t *testing.T, load string) {
	t.Parallel()
	// The scan must take most of a request's time, also when a busy machine delays each step around it.
	s := newShopOf(t, 200_000)
	service := httptest.NewServer(serveCommands(s.db))
	defer service.Close()
	runs, url := t.TempDir(), strings.Replace(s.URL(), "postgres@", "postgres:merlin-77@", 1)
	var stdout, stderr bytes.Buffer
	Main(t.Context(), strings.Fields("run "+service.URL+"/orders "+load+" -d 4s --slo p99<1ms --json --postgres "+url+" --store "+runs), &stdout, &stderr)
	var run store.Run
	if err := json.Unmarshal(stdout.Bytes(), &run); err != nil || len(run.Findings) == 0 {
		t.Fatalf("%s%s", &stdout, &stderr)
	}
	f := run.Findings[0]
	if f.ID != "missing-index" || f.Statement != "SELECT count(*) FROM orders WHERE user_id = ? AND note <> ?" || fmt.Sprint(f.Indexes) != "["+wantedIndex+"]" {
		t.Errorf("%+v", f)
	}
	if s.indexes(t) != 0 {
		t.Error("an index was created")
	}
	Main(t.Context(), []string{"report", "latest", "--store", runs}, &stdout, &stderr)
	filepath.WalkDir(runs, func(path string, _ fs.DirEntry, _ error) error {
		if data, _ := os.ReadFile(path); bytes.Contains(data, []byte("kestrel")) || bytes.Contains(data, []byte("merlin")) {
			t.Errorf("%s has a literal or the password", path)
		}
		return nil
	})
}

func TestAServerThatIsLostGivesAWarning(t *testing.T) {
	t.Parallel()
	redis := backend.For(t)(backend.Redis())
	stop := sync.OnceFunc(redis.Stop)
	service := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/work" {
			stop()
		}
	}))
	defer service.Close()
	run := result(t, "run "+service.URL+"/work -R 20 -d 4s --redis "+redis.Address)
	if run.Requests.OK == 0 || !strings.Contains(strings.Join(run.Warnings, "\n"), "the diagnosis is partial: brunt lost Redis at "+redis.Address) {
		t.Errorf("%d succeeded, with warnings %q", run.Requests.OK, run.Warnings)
	}
}

// tryIndexes starts a tune of a service that brunt starts. It is at a fixed rate, with an SLO that a table scan
// always misses, so that the diagnosis does not depend on how busy the machine is.
func (s shop) tryIndexes(t *testing.T) *process { return s.tryIndexesAs(t, "postgres") }

func (s shop) tryIndexesAs(t *testing.T, role string) *process {
	address, err := backend.FreeAddress()
	if err != nil {
		t.Fatal(err)
	}
	line := fmt.Sprintf("tune http://%[1]s/orders --try-indexes --knob GOGC=100 --knob GOMAXPROCS=1 --env GOGC=100 --env GOMAXPROCS=1 "+
		"--goal p50 -R 40 --slo p99<1ms -d 500ms --json --store %[2]s --postgres %[4]s -- orders %[1]s %[3]s",
		address, t.TempDir(), s.URL(), strings.Replace(s.URL(), "postgres@", role+"@", 1))
	return start(t, line)
}

func (p *process) result(t *testing.T) (run store.Run) {
	t.Helper()
	p.Wait()
	if err := json.Unmarshal(p.stdout.Bytes(), &run); err != nil {
		t.Fatalf("%v: %s", err, &p.stderr)
	}
	return run
}

func (s shop) awaitIndex(t *testing.T) {
	backend.Eventually(t, "an index is created", func() bool { return s.indexes(t) > 0 })
}

func TestAnIndexIsConfirmedAndDropped(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	tune := s.tryIndexes(t)
	run := tune.result(t)
	if !run.Tune.Confirmed || fmt.Sprint(run.Tune.Indexes) != "["+wantedIndex+"]" || len(run.Tune.Settings) > 0 {
		t.Errorf("%+v\n%s", run.Tune, &tune.stderr)
	}
	if len(run.Findings) == 0 || run.Findings[0].Confidence != "confirmed" || run.Findings[0].Fix != "Create the index." {
		t.Errorf("the findings are %+v\n%s", run.Findings, &tune.stderr)
	}
	if said := tune.stderr.String(); !strings.Contains(said, `the database "postgres" of PostgreSQL at `+s.Address) || !strings.Contains(said, wantedIndex) {
		t.Errorf("it did not say what it would write: %s", said)
	}
	if s.indexes(t) != 0 {
		t.Error("the index is still there")
	}
}

func TestARoleThatMayNotCreateAnIndexEndsTheTrials(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	if _, err := s.db.Exec("CREATE ROLE monitor LOGIN IN ROLE pg_monitor, pg_read_all_data"); err != nil {
		t.Fatal(err)
	}
	tune := s.tryIndexesAs(t, "monitor")
	run := tune.result(t)
	warnings := strings.Join(run.Warnings, "\n")
	if run.Stopped != store.Failed || tune.ProcessState.ExitCode() == 0 || !strings.Contains(warnings, "must be owner of table orders") {
		t.Errorf("it ended %q with exit %d: %s", run.Stopped, tune.ProcessState.ExitCode(), warnings)
	}
}

func TestAnInterruptWhileAnIndexIsBuiltLeavesNone(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	// An old snapshot holds a build up in its last phase, when the index exists and is not yet valid.
	snapshot, err := s.db.BeginTx(t.Context(), &sql.TxOptions{Isolation: sql.LevelRepeatableRead})
	if err == nil {
		_, err = snapshot.Exec("SELECT 1")
	}
	if err != nil {
		t.Fatal(err)
	}
	defer snapshot.Rollback()
	tune := s.tryIndexes(t)
	s.awaitIndex(t)
	tune.Process.Signal(os.Interrupt)
	if run := tune.result(t); run.Stopped != store.Interrupted || tune.ProcessState.ExitCode() != exitInterrupted ||
		s.indexes(t) != 0 {
		t.Errorf("it ended %q with %d indexes: %s", run.Stopped, s.indexes(t), &tune.stderr)
	}
}

// servicePID is of the one process that brunt has started, or zero between two of its lives.
func servicePID(tune *process) int {
	children, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", tune.Process.Pid))
	for _, file := range children {
		pids, _ := os.ReadFile(file)
		for word := range strings.FieldsSeq(string(pids)) {
			if command, _ := os.ReadFile("/proc/" + word + "/cmdline"); regexp.MustCompile(`^[^\x00]*orders\x00`).Match(command) {
				pid, _ := strconv.Atoi(word)
				return pid
			}
		}
	}
	return 0
}

func TestACrashOfTheServiceLeavesNoIndex(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the service's process is found through /proc")
	}
	t.Parallel()
	s := newShop(t)
	tune := s.tryIndexes(t)
	s.awaitIndex(t)
	var ended atomic.Bool
	var run store.Run
	go func() {
		defer ended.Store(true)
		tune.Wait()
	}()
	backend.Eventually(t, "it ends", func() bool {
		if pid := servicePID(tune); pid != 0 {
			service, _ := os.FindProcess(pid)
			service.Kill()
		}
		return ended.Load()
	})
	if err := json.Unmarshal(tune.stdout.Bytes(), &run); err != nil || run.Tune.Confirmed || s.indexes(t) != 0 {
		t.Errorf("%v; there are %d indexes: %s", err, s.indexes(t), &tune.stderr)
	}
}

func TestWhatAKillLeavesIsReportedAndThenDropped(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	tune := s.tryIndexes(t)
	s.awaitIndex(t)
	tune.Process.Kill()
	tune.Wait()

	service := httptest.NewServer(serveCommands(s.db))
	defer service.Close()
	const drop = "DROP INDEX CONCURRENTLY IF EXISTS public.brunt_trial_orders_user_id_idx"
	run := result(t, "run "+service.URL+"/orders -n 1 --postgres "+s.URL())
	if !strings.Contains(strings.Join(run.Warnings, "\n"), drop) || s.indexes(t) != 1 {
		t.Errorf("with %d indexes, it warned: %q", s.indexes(t), run.Warnings)
	}
	next := s.tryIndexes(t)
	next.await(t, drop)
	if s.indexes(t) != 0 {
		t.Error("the index is a part of the next baseline")
	}
}
