package main

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brunt-dev/brunt/examples/wallet/coin"
)

// printCeiling has every core do nothing but what a transfer can't avoid: one signing and one verifying.
func printCeiling(ctx context.Context) error {
	key, err := coin.NewKey()
	if err != nil {
		return err
	}
	key.Sign(coin.Hash{}) // the library unpacks its tables on first use
	ctx, cancel := context.WithTimeout(ctx, 4*time.Second)
	defer cancel()
	var done atomic.Uint64
	var wrong atomic.Bool
	var cores sync.WaitGroup
	began := time.Now()
	for range runtime.GOMAXPROCS(0) {
		cores.Go(func() {
			for id := (coin.Hash{}); ctx.Err() == nil; {
				binary.BigEndian.PutUint64(id[:], done.Add(1))
				if !coin.Verify(key.Public, id, key.Sign(id)) {
					wrong.Store(true)
				}
			}
		})
	}
	cores.Wait()
	if wrong.Load() {
		return errors.New("a signature did not verify")
	}
	fmt.Printf("%.0f transfers a second, on %d cores\n",
		float64(done.Load())/time.Since(began).Seconds(), runtime.GOMAXPROCS(0))
	return nil
}
