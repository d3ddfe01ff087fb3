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
	flowsPerWorker   = 2000 // a second
	fleetDuration    = 20 * time.Second
	fleetScenario    = "base: %s\nsteps: [{get: /a}, {get: /b}, {post: /c, json: {n: '{{seq}}'}}]"
)

// recordedRun holds the statistics of one real run. It implements fleet.Player for the simulated workers: it sends no
// load, and replays those statistics at their original times.
type recordedRun struct {
	deltas [][]byte
	result *load.Result
}

func recordRun(path string) (*recordedRun, error) {
	ctx := context.Background()
	recorded := new(recordedRun)
	scenario, err := script.FromFile(ctx, path, script.Options{})
	if err != nil {
		return nil, err
	}
	player, err := scenario.NewPlayer(ctx, script.Sizes{Loops: 1, Connections: 2000})
	if err != nil {
		return nil, err
	}
	defer player.Close()
	plan := load.Plan{
		Rate:     flowsPerWorker,
		Duration: fleetDuration,
		Timeout:  10 * time.Second,
		Relay:    func(delta *load.StatsDelta) { recorded.deltas = append(recorded.deltas, delta.Append(nil)) },
	}
	recorded.result, _ = player.Play(ctx, plan, script.PlayOptions{}, nil)
	return recorded, nil
}

func (recorded *recordedRun) Stage(plan load.Plan, _ script.PlayOptions) (load.Plan, func() []script.Exchange) {
	return plan, func() []script.Exchange { return nil }
}

func (recorded *recordedRun) Run(_ context.Context, plan load.Plan, _ func(*load.Progress) bool) *load.Result {
	var delta load.StatsDelta
	for _, encoded := range recorded.deltas {
		delta.Decode(encoded)
		due := plan.At.Add(time.Duration(delta.Tick()) * load.Tick)
		time.Sleep(time.Until(due))
		plan.Relay(&delta)
	}
	return recorded.result
}

func (*recordedRun) Forget()   {}
func (*recordedRun) Trim(int)  {}
func (*recordedRun) Idle() int { return 0 }
func (*recordedRun) Close()    {}

// fleet measures a real coordinator on one core. NATS and the simulated workers run in this process, on the other.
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
	pinSelf := exec.Command("taskset", "-apc", strconv.Itoa(b.serverCore), strconv.Itoa(os.Getpid()))
	if _, err := rig.Measure(pinSelf); err != nil {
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
		worker := fleet.Worker{Name: fmt.Sprint("w", i), Region: fmt.Sprint("r", i%4), Say: func(string) {}}
		worker.NewPlayer = func(context.Context, *script.Script, script.Sizes) (fleet.Player, error) {
			return recorded, nil
		}
		worker.Allow.Add("127.0.0.1")
		serving.Go(func() { worker.Serve(ctx, fleet.Broker{URL: broker.URL()}) })
	}
	return b.measureCoordinator(path, broker.URL(), recorded)
}

func (b *bench) measureCoordinator(scenario, natsURL string, recorded *recordedRun) error {
	rounds := min(b.rounds, 5)
	var cores, extraSeconds []float64
	for range rounds {
		coordinator := b.bruntCommand("run", scenario, "--no-observe",
			"-R", fmt.Sprint(simulatedWorkers*flowsPerWorker), "-d", fleetDuration.String(),
			"--nats", natsURL, "--workers", fmt.Sprint(simulatedWorkers))
		run, used, err := rig.RunBrunt(coordinator)
		if err != nil {
			return err
		}
		if want := simulatedWorkers * recorded.result.OK; run.Requests.OK != want {
			return fmt.Errorf("%d successes were merged, of %d", run.Requests.OK, want)
		}
		cores = append(cores, used.CPU.Seconds()/fleetDuration.Seconds())
		extraSeconds = append(extraSeconds, (used.Wall - recorded.result.Elapsed).Seconds())
	}
	fmt.Printf("| Workers | Requests a second in all | The coordinator's cores | Time beyond the load's own, with reserving and saving |\n|--:|--:|--:|--:|\n| %d | %.0f | %s | %s |\n",
		simulatedWorkers, simulatedWorkers*recorded.result.OKRate(),
		rig.Spread("%.2f", rounds, func(round int) float64 { return cores[round] }),
		rig.Spread("%.1f s", rounds, func(round int) float64 { return extraSeconds[round] }))
	return nil
}
