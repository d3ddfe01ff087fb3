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

// callsBench times a call that does nothing, from eight goroutines per core.
func callsBench() error {
	ctx := context.Background()
	kitBreaker := breaker.New(breaker.Options{})
	peerBreaker := gobreaker.NewCircuitBreaker[struct{}](gobreaker.Settings{})
	callThrough := func(l *limiter.Limiter) func() {
		return func() {
			permit, err := l.Acquire(ctx, limiter.Normal)
			permit.Done(err)
		}
	}
	names := []string{"kit/breaker", "gobreaker", "kit/limiter", "kit/limiter, Remote"}
	calls := map[string]func(){
		"kit/breaker":         func() { kitBreaker.Do(ctx, func(context.Context) error { return nil }) },
		"gobreaker":           func() { peerBreaker.Execute(func() (struct{}, error) { return struct{}{}, nil }) },
		"kit/limiter":         callThrough(limiter.New(limiter.Options{})),
		"kit/limiter, Remote": callThrough(limiter.New(limiter.Options{Remote: true})),
	}
	results, err := interleave(names, func(name string) (testing.BenchmarkResult, error) {
		return benchmarkInParallel(calls[name]), nil
	})
	fmt.Print("| Call | Nanoseconds | ÷ gobreaker's | Allocations |\n|---|---|---|--:|\n")
	for _, name := range names {
		nanoseconds := func(round int) float64 { return float64(results[name][round].NsPerOp()) }
		ratio := func(round int) float64 { return nanoseconds(round) / float64(results["gobreaker"][round].NsPerOp()) }
		fmt.Printf("| %s | %s | %s | %d |\n",
			name, spread("%.0f", nanoseconds), spread("%.2f", ratio), results[name][0].AllocsPerOp())
	}
	return err
}

func benchmarkInParallel(call func()) testing.BenchmarkResult {
	return testing.Benchmark(func(b *testing.B) {
		b.SetParallelism(8)
		b.RunParallel(func(pb *testing.PB) {
			for pb.Next() {
				call()
			}
		})
	})
}
