//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/brunt-dev/brunt/internal/backend"
	"github.com/brunt-dev/brunt/internal/collect"
	"github.com/brunt-dev/brunt/internal/collect/pprof"
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/target"
	"github.com/brunt-dev/brunt/test/rig"
)

// hooks measures what --build costs a service. As in overhead, twins share a core: one is built with the hooks, and the
// other is a plain build that nobody observes. In each round the first is left alone, and then observed.
func (b *bench) hooks() error {
	const service = "./test/bench/hooked"
	hooked, err := target.Build(context.Background(), service)
	if err != nil {
		return err
	}
	defer hooked.Remove()
	if len(hooked.Warnings) > 0 {
		return errors.New(hooked.Warnings[0])
	}
	plain := filepath.Join(filepath.Dir(hooked.Binary), "plain")
	if output, err := exec.Command("go", "-C", service, "build", "-o", plain).CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	// This process reads the profiles, so it runs on brunt's core. So do the database servers that it starts.
	if err := b.pinSelf(); err != nil {
		return err
	}
	postgres, err := backend.Postgres()
	if err != nil {
		return err
	}
	defer postgres.Close()
	redis, err := backend.Redis()
	if err != nil {
		return err
	}
	defer redis.Close()
	environment := []string{
		"DATABASE_URL=" + postgres.URL(), "REDIS_ADDR=" + redis.Address, "BRUNT_PROBE=unix:" + hooked.Socket,
	}
	return b.compareBuilds(hooked.Binary, plain, hooked.Socket, environment)
}

// compareBuilds prints what the hooks cost on each route. The hooked binary serves its probe at socket.
func (b *bench) compareBuilds(hooked, plain, socket string, environment []string) error {
	fmt.Printf("| Route | Requests a CPU-second | Lost to idle hooks, median of %d | Lost while observed |\n|---|--:|--:|--:|\n",
		b.rounds)
	for _, path := range []string{"/empty", "/orders/7"} {
		var costs hookCosts
		// Two processes of one binary differ by a percent or so for as long as they run, so each round has new ones.
		for range b.rounds {
			os.Remove(socket)
			err := b.withLoaded(hooked, path, environment, func(withHooks twin) error {
				return b.withLoaded(plain, path, environment, func(without twin) error {
					return costs.addRound([2]twin{withHooks, without}, pprof.NewSocket(socket))
				})
			})
			if err != nil {
				return err
			}
		}
		rate := stats.FormatNumber(stats.Median(costs.efficiencies))
		fmt.Printf("| %s | %s | %s | %s |\n", path, rate, medianAndRange(costs.idle), medianAndRange(costs.observed))
	}
	return nil
}

func medianAndRange(percents []float64) string {
	return fmt.Sprintf("%.1f%% (%.1f to %.1f)", stats.Median(percents), slices.Min(percents), slices.Max(percents))
}

// withLoaded runs a binary under a load that saturates it.
func (b *bench) withLoaded(binary, path string, environment []string, do func(twin) error) error {
	address, err := backend.FreeAddress()
	if err != nil {
		return err
	}
	server := rig.Pinned(b.serverCore, binary, address)
	server.Env = append(server.Environ(), environment...)
	stop, err := rig.StartListening(server, address)
	if err != nil {
		return err
	}
	defer stop()
	duration := 10 * profileDuration
	generator := b.bruntCommand("run", "-c64", "-d", duration.String(), "--no-observe", "http://"+address+path)
	if err := generator.Start(); err != nil {
		return err
	}
	defer generator.Wait()
	defer generator.Process.Kill()
	return do(twin{address: address})
}

// hookCosts holds, for each round, the plain build's requests per CPU-second, and the percentage of that which the
// hooked build lost while it was idle and while it was observed.
type hookCosts struct{ efficiencies, idle, observed []float64 }

// addRound measures one round. The first twin is the hooked build.
func (c *hookCosts) addRound(twins [2]twin, probe *pprof.Client) error {
	const warmUp = time.Second
	ctx := context.Background()
	if err := probe.Check(ctx, time.Minute); err != nil {
		return err
	}
	recording := collect.Subject{Pprof: probe}.Begin(ctx, func() collect.LoadCounts { return collect.LoadCounts{} })
	time.Sleep(warmUp)
	idle, err := measureTwins(twins, func() { time.Sleep(profileDuration) })
	if err != nil {
		return err
	}
	// The rate is that of a whole core, so that the service is traced for the same share of the time as in a real run.
	observed, err := measureTwins(twins, func() {
		recording.Watch(ctx, profileDuration, collect.Traffic{Rate: idle[0], Outstanding: 64}, time.Now())
	})
	if err != nil {
		return err
	}
	observation, _ := recording.Observation(ctx)
	hasHookEvents := observation.Activity != nil && observation.Activity.Hooked
	if !hasHookEvents || observation.CPU == nil {
		return errors.New("a round has no profile, or no events of the hooks")
	}
	c.efficiencies = append(c.efficiencies, idle[1])
	c.idle = append(c.idle, 100*(1-idle[0]/idle[1]))
	c.observed = append(c.observed, 100*(1-observed[0]/observed[1]))
	return nil
}
