//go:build linux

package main

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/brunt-dev/brunt/internal/backend/natsd"
	"github.com/brunt-dev/brunt/internal/fleet"
	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/scenario/script"
	"github.com/brunt-dev/brunt/test/rig"
)

const (
	simulatedWorkers = 200
	flowsEach        = 2000 // a second
	fleetRun         = 20 * time.Second
	fleetScenario    = "base: %s\nsteps: [{get: /a}, {get: /b}, {post: /c, json: {n: '{{seq}}'}}]"
)

// recordedRun is a real engine's run. As a worker's player, it sends no load, and tells of that run again on time.
type recordedRun struct {
	deltas [][]byte
	result *load.Result
}

func recordRun(path string) (*recordedRun, error) {
	ctx, t := context.Background(), new(recordedRun)
	s, err := script.FromFile(ctx, path, script.Options{})
	if err != nil {
		return nil, err
	}
	player, err := s.NewPlayer(ctx, script.Sizes{Loops: 1, Connections: 2000})
	if err != nil {
		return nil, err
	}
	defer player.Close()
	plan := load.Plan{
		Rate:     flowsEach,
		Duration: fleetRun,
		Timeout:  10 * time.Second,
		Relay:    func(b *load.StatsDelta) { t.deltas = append(t.deltas, b.Append(nil)) },
	}
	t.result, _ = player.Play(ctx, plan, script.PlayOptions{}, nil)
	return t, nil
}

func (t *recordedRun) Stage(plan load.Plan, _ script.PlayOptions) (load.Plan, func() []script.Exchange) {
	return plan, func() []script.Exchange { return nil }
}

func (t *recordedRun) Run(_ context.Context, plan load.Plan, _ func(*load.Progress) bool) *load.Result {
	var b load.StatsDelta
	for _, encoded := range t.deltas {
		b.Decode(encoded)
		time.Sleep(time.Until(plan.At.Add(time.Duration(b.Tick()) * load.Tick)))
		plan.Relay(&b)
	}
	return t.result
}

func (*recordedRun) Forget()   {}
func (*recordedRun) Trim(int)  {}
func (*recordedRun) Idle() int { return 0 }
func (*recordedRun) Close()    {}

// fleet has NATS and the simulated workers in this process, and a real coordinator on the other core.
func (b *bench) fleet() error {
	// Latencies from one to some hundreds of milliseconds fill many buckets.
	service := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		time.Sleep(time.Duration(min(math.Exp(rand.NormFloat64()), 30) * float64(10*time.Millisecond)))
	}))
	defer service.Close()
	path := filepath.Join(b.dir, "fleet.yaml")
	if err := b.write("fleet.yaml", fmt.Appendf(nil, fleetScenario, service.URL)); err != nil {
		return err
	}
	recorded, err := recordRun(path)
	if err != nil {
		return err
	}
	if _, err := rig.Measure(exec.Command("taskset", "-apc",
		strconv.Itoa(b.serverCore), strconv.Itoa(os.Getpid()))); err != nil {
		return err
	}
	broker, err := natsd.New()
	if err != nil {
		return err
	}
	defer broker.Stop()
	var serving sync.WaitGroup
	defer serving.Wait()
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	for i := range simulatedWorkers {
		w := fleet.Worker{Name: fmt.Sprint("w", i), Region: fmt.Sprint("r", i%4), Say: func(string) {}}
		w.NewPlayer = func(context.Context, *script.Script, script.Sizes) (fleet.Player, error) { return recorded, nil }
		w.Allow.Add("127.0.0.1")
		serving.Go(func() { w.Serve(ctx, fleet.Broker{URL: broker.URL()}) })
	}
	rounds := min(b.rounds, 5)
	var cores, late []float64
	for range rounds {
		run, used, err := rig.RunBrunt(b.bruntCommand("run", path, "--no-observe", "-R", fmt.Sprint(simulatedWorkers*flowsEach), "-d", fleetRun.String(), "--nats", broker.URL(), "--workers", fmt.Sprint(simulatedWorkers)))
		if err != nil {
			return err
		}
		if want := simulatedWorkers * recorded.result.OK; run.Requests.OK != want {
			return fmt.Errorf("%d successes were merged, of %d", run.Requests.OK, want)
		}
		cores = append(cores, used.CPU.Seconds()/fleetRun.Seconds())
		late = append(late, (used.Wall - recorded.result.Elapsed).Seconds())
	}
	fmt.Printf("| Workers | Requests a second in all | The coordinator's cores | Time beyond the load's own, with reserving and saving |\n|--:|--:|--:|--:|\n| %d | %.0f | %s | %s |\n",
		simulatedWorkers, simulatedWorkers*recorded.result.OKRate(), rig.Spread("%.2f", rounds, func(i int) float64 {
			return cores[i]
		}), rig.Spread("%.1f s", rounds, func(i int) float64 { return late[i] }))
	return nil
}
