package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/brunt-dev/brunt/internal/backend"
	"github.com/brunt-dev/brunt/internal/backend/natsd"
	"github.com/brunt-dev/brunt/internal/store"
)

// process is brunt, with all that it has printed.
type process struct {
	*exec.Cmd
	stdout bytes.Buffer
	mu     sync.Mutex
	stderr bytes.Buffer
}

func (p *process) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.stderr.Write(data)
}

func (p *process) await(t *testing.T, text string) {
	t.Helper()
	backend.Eventually(t, "it says "+text, func() bool {
		p.mu.Lock()
		defer p.mu.Unlock()
		return strings.Contains(p.stderr.String(), text)
	})
}

func start(t *testing.T, line string) *process {
	p := &process{Cmd: exec.Command("brunt", strings.Fields(line)...)}
	p.Stdout, p.Stderr = &p.stdout, p
	if p.Start() != nil {
		t.Fatal("it did not start")
	}
	t.Cleanup(func() { p.Process.Kill(); p.Wait() })
	return p
}

// fleetRig is three worker processes, and a target that counts the requests that are marked as tests.
type fleetRig struct {
	broker     *natsd.Server
	workers    []*process
	url, flags string
	hits       atomic.Int64
}

func newFleetRig(t *testing.T) *fleetRig {
	r := new(fleetRig)
	service := unstarted(t, func(_ http.ResponseWriter, request *http.Request) {
		if request.Header.Get("Brunt-Test") == "1" && !strings.HasPrefix(request.URL.Path, "/debug") {
			r.hits.Add(1)
		}
	})
	service.Start()
	r.broker, r.url = natsd.For(t), service.URL
	r.flags = " --no-observe --mark --workers 3 --nats " + r.broker.URL()
	for i, region := range []string{"east", "east", "west"} {
		r.workers = append(r.workers, start(t, fmt.Sprintf("worker --nats %s --allow 127.0.0.1 --name w%d --region %s", r.broker.URL(), i, region)))
	}
	for _, w := range r.workers {
		w.await(t, "waiting for a run")
	}
	return r
}

// underWay returns once a long run has been saved for the first time.
func (r *fleetRig) underWay(t *testing.T) (coordinator *process, saved func() *store.Run) {
	dir := t.TempDir()
	coordinator = start(t, "run -R 150 -d 10m --json --store "+dir+" "+r.url+r.flags)
	saved = func() *store.Run {
		runs, _ := filepath.Glob(dir + "/2*")
		run, _ := store.Load(append(runs, "")[0])
		return run
	}
	backend.Eventually(t, "a checkpoint", func() bool { return saved() != nil })
	return coordinator, saved
}

func checkLost(t *testing.T, coordinator *process, saved func() *store.Run, warning string) {
	t.Helper()
	coordinator.Wait()
	var printed store.Run
	json.Unmarshal(coordinator.stdout.Bytes(), &printed)
	run := saved()
	if c := run.Requests; coordinator.ProcessState.ExitCode() != exitInconclusive || run.Stopped != store.LostWorker ||
		c != printed.Requests || c.OK < 100 || c.Ended() != c.Scheduled ||
		!strings.Contains(strings.Join(run.Warnings, "\n"), warning) {
		t.Errorf("exit %d, stopped %q, %+v, %q", coordinator.ProcessState.ExitCode(), run.Stopped, c, run.Warnings)
	}
}

func TestAKilledWorkerIsNamed(t *testing.T) {
	r := newFleetRig(t)
	coordinator, saved := r.underWay(t)
	r.workers[1].Process.Kill()
	checkLost(t, coordinator, saved, "the worker w1 was lost")
	if w := saved().Workers; w[0].Lost != "" || w[1].Lost == "" || w[1].Requests.OK == 0 {
		t.Errorf("%+v", w)
	}
}

func TestKillingNATSStopsTheLoadAndWorkersComeBack(t *testing.T) {
	r := newFleetRig(t)
	coordinator, saved := r.underWay(t)
	r.broker.Stop()
	checkLost(t, coordinator, saved, "the workers w0, w1, w2 were lost: the connection to NATS was lost")
	r.checkFreed(t, r.broker.Start)
}

func TestKillingTheCoordinatorStopsTheLoadAndKeepsTheRun(t *testing.T) {
	r := newFleetRig(t)
	coordinator, saved := r.underWay(t)
	coordinator.Process.Kill()
	r.checkFreed(t, func() error { return nil })
	if run := saved(); run.Stopped != store.Unfinished || run.Requests.OK < 100 || len(run.Workers) != 3 {
		t.Errorf("%q, %+v", run.Stopped, run.Requests)
	}
}

func (r *fleetRig) checkFreed(t *testing.T, repair func() error) {
	t.Helper()
	for _, w := range r.workers {
		w.await(t, "heard nothing from the coordinator")
	}
	if err := repair(); err != nil {
		t.Fatal(err)
	}
	result(t, "run -n 3 "+r.url+r.flags) // by whose end the last run's stragglers have been counted
	r.hits.Store(0)
	if run := result(t, "run -R 300 -d 1s "+r.url+r.flags); run.Requests.OK != 300 || r.hits.Load() != 300 ||
		len(run.Regions) != 2 || run.Regions[0].Requests.OK != 200 {
		t.Errorf("%d arrived; %+v; %+v", r.hits.Load(), run.Requests, run.Regions)
	}
}

func TestAnInterruptedFleetRunIsKept(t *testing.T) {
	r := newFleetRig(t)
	coordinator, saved := r.underWay(t)
	coordinator.Process.Signal(syscall.SIGTERM)
	coordinator.Wait()
	if coordinator.ProcessState.ExitCode() != exitInterrupted || saved().Stopped != store.Interrupted ||
		saved().Requests.OK < 100 {
		t.Errorf("%s: %+v", coordinator.ProcessState, saved().Requests)
	}
}

func TestAWorkerThatFallsBehindIsNamed(t *testing.T) {
	r := newFleetRig(t)
	coordinator := start(t, "run -R 300 -d 3s --json --store "+t.TempDir()+" "+r.url+r.flags)
	backend.Eventually(t, "load", func() bool { return r.hits.Load() > 30 })
	pause := func(signal string) { exec.Command("kill", signal, fmt.Sprint(r.workers[2].Process.Pid)).Run() }
	pause("-STOP")
	from := r.hits.Load()
	backend.Eventually(t, "the others go on", func() bool { return r.hits.Load() > from+150 })
	pause("-CONT")
	coordinator.Wait()
	if coordinator.ProcessState.ExitCode() != exitInconclusive || !strings.Contains(coordinator.stdout.String(),
		"w2 was saturated") && !strings.Contains(coordinator.stdout.String(), "w2 were saturated") {
		t.Errorf("%s: %s", coordinator.ProcessState, &coordinator.stdout)
	}
}

func TestWorkersHaveEqualShares(t *testing.T) {
	r, dir := newFleetRig(t), t.TempDir()
	if run := result(t, "run -c 4 -n 30 "+r.url+r.flags); run.Workers[0].Requests.OK != 10 || !strings.Contains(summary(run), "-c 4 was taken as 3") {
		t.Error(summary(run))
	}
	os.WriteFile(dir+"/one.csv", []byte("id\n1\n"), 0o600)
	os.WriteFile(dir+"/s.yaml", fmt.Appendf(nil, "base: %s\nfeeds: {p: {file: one.csv, at_end: stop}}\nflows: [{name: a, steps: [{get: '/{{p.id}}'}]}, {name: b, weight: 20, steps: [{get: /}]}]", r.url), 0o600)
	if run := result(t, "run -R 150 -d 1m "+dir+"/s.yaml"+r.flags); !strings.Contains(summary(run), "a worker's share of the feed p ran out") {
		t.Error(summary(run))
	}
	tooFew := start(t, "run -c 2 -n 9 --store "+dir+" "+dir+"/s.yaml"+r.flags)
	tooFew.Wait()
	if !strings.Contains(tooFew.stderr.String(), "leaves some of the 3 with none") {
		t.Error(&tooFew.stderr)
	}
}

func TestEveryCommandTakesAFleet(t *testing.T) {
	r, log := newFleetRig(t), filepath.Join(t.TempDir(), "access.log")
	var lines string
	for i := range 100 {
		lines += fmt.Sprintf(`192.0.2.1 - - [10/Oct/2026:13:55:3%d +0000] "GET /%d HTTP/1.1" 200 5`+"\n", i/50, i)
	}
	os.WriteFile(log, []byte(lines), 0o600)
	if run := result(t, "replay "+log+" --speed 2 --to "+r.url+
		r.flags); run.Requests.OK != 100 || r.hits.Load() != 100 || run.Log.Requests != 100 {
		t.Errorf("replay: %+v", run.Requests)
	}
	for _, target := range []string{r.url, log + " --to " + r.url} {
		if run := result(t, "find --max-rate 200 -R 200 --hold 1s --slo p50<5s "+target+
			r.flags); len(run.Capacity.Steps) == 0 || len(run.Workers) != 3 || run.Requests.NotOK() > 0 {
			t.Errorf("find: %+v %q", run.Capacity, run.Warnings)
		}
	}
	if run := result(t, "find --by connections -c 30 --hold 1s "+r.url+r.flags); run.Capacity.Rate != 30 {
		t.Errorf("find by connections: %+v %q", run.Capacity, run.Warnings)
	}
	if run := result(t, "ab -R 200 -d 100ms --trials 8 --slo p50<5s "+r.url+" "+r.url+"/b"+r.flags); len(run.AB.Pairs) < 4 {
		t.Errorf("ab: %q", run.Warnings)
	}
}

func TestNATSWithTLSAndAPassword(t *testing.T) {
	service := unstarted(t, func(http.ResponseWriter, *http.Request) {})
	service.Start()
	_, certificate, key := selfSigned("127.0.0.1")
	file := filepath.Join(t.TempDir(), "both.pem")
	os.WriteFile(file, append(certificate, key...), 0o600)
	secured, _ := server.GenTLSConfig(&server.TLSConfigOpts{CertFile: file, KeyFile: file, CaFile: file, Verify: true})
	broker, err := server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: -1, NoSigs: true, NoLog: true, Username: "ada", Password: "opensesame",
		TLSConfig: secured, TLSVerify: true, TLSTimeout: 30, AuthTimeout: 30,
	})
	if err != nil {
		t.Fatal(err)
	}
	broker.Start()
	t.Cleanup(broker.Shutdown)
	broker.ReadyForConnections(time.Minute)
	flags := fmt.Sprintf(" --nats tls://ada:opensesame@%s --nats-ca %s --nats-cert %[2]s", broker.Addr(), file)
	refused := start(t, "worker --allow 127.0.0.1"+strings.Replace(flags, "opensesame", "opensesam", 1))
	refused.Wait()
	if refused.ProcessState.ExitCode() != exitCouldNotRun || strings.Contains(refused.stderr.String(), "opensesam") {
		t.Errorf("with the wrong password: %s", &refused.stderr)
	}
	start(t, "worker --allow 127.0.0.1"+flags).await(t, "waiting for a run at tls://127.0.0.1")
	if run := result(t, "run -n 5 --workers 1 "+service.URL+flags); run.Requests.OK != 5 {
		t.Errorf("%+v", run.Requests)
	}
}
