//go:build linux

package main

import (
	"context"
	"fmt"
	"testing"

	"github.com/sony/gobreaker/v2"

	"github.com/brunt-dev/brunt/kit/breaker"
	"github.com/brunt-dev/brunt/kit/limiter"
)

// callsBench times a call that does nothing, from eight goroutines for each core.
func callsBench() error {
	ctx, names := context.Background(), []string{"kit/breaker", "gobreaker", "kit/limiter", "kit/limiter, Remote"}
	ours, theirs := breaker.New(breaker.Options{}), gobreaker.NewCircuitBreaker[struct{}](gobreaker.Settings{})
	through := func(l *limiter.Limiter) func() {
		return func() {
			permit, err := l.Acquire(ctx, limiter.Normal)
			permit.Done(err)
		}
	}
	calls := map[string]func(){
		names[0]: func() { ours.Do(ctx, func(context.Context) error { return nil }) },
		names[1]: func() { theirs.Execute(func() (struct{}, error) { return struct{}{}, nil }) },
		names[2]: through(limiter.New(limiter.Options{})),
		names[3]: through(limiter.New(limiter.Options{Remote: true})),
	}
	results, err := interleave(names, func(name string) (testing.BenchmarkResult, error) {
		call := calls[name]
		return testing.Benchmark(func(b *testing.B) {
			b.SetParallelism(8)
			b.RunParallel(func(pb *testing.PB) {
				for pb.Next() {
					call()
				}
			})
		}), nil
	})
	fmt.Print("| Call | Nanoseconds | ÷ gobreaker's | Allocations |\n|---|---|---|--:|\n")
	for _, name := range names {
		each := func(i int) float64 { return float64(results[name][i].NsPerOp()) }
		fmt.Printf("| %s | %s | %s | %d |\n", name, spread("%.0f", each), spread("%.2f", func(i int) float64 {
			return each(i) / float64(results["gobreaker"][i].NsPerOp())
		}), results[name][0].AllocsPerOp())
	}
	return err
}
