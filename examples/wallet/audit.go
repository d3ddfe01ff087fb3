package main

import (
	"fmt"

	"github.com/brunt-dev/brunt/examples/internal/service"
	"github.com/brunt-dev/brunt/examples/wallet/coin"
	"github.com/brunt-dev/brunt/examples/wallet/kv"
	"github.com/brunt-dev/brunt/examples/wallet/ledger"
)

const usualData = "wallet-data"

// printAudit is GET /v1/audit for a node that has stopped.
func printAudit(arguments []string) error {
	flags := service.NewFlags("wallet audit [FLAGS]   checks that a stopped node's coins come to the supply")
	data := flags.String("data", usualData, "the `folder` of the ledger")
	if err := flags.Read(arguments); err != nil {
		return err
	} else if kv.EngineIn(*data) == "" {
		return fmt.Errorf("%s has no ledger", *data)
	}
	store, err := kv.Open(kv.EngineIn(*data), *data)
	if err != nil {
		return err
	}
	l, err := ledger.Open(store, ledger.Options{Shards: 1})
	if err != nil {
		return err
	}
	defer l.Close()
	audit, err := l.Audit()
	if err != nil {
		return err
	} else if !audit.Conserved {
		return fmt.Errorf("%d coins come to %d, and not to %d", audit.Coins, audit.Value, int64(coin.Supply))
	}
	fmt.Printf("%d coins come to the supply.\n", audit.Coins)
	return nil
}
