//go:build linux

// Brunt-gateway is the gateway as it ships, but it answers sweep.Signal.
package main

import (
	"os"

	"github.com/brunt-dev/brunt/bench/soak/sweep"
	"github.com/brunt-dev/brunt/internal/gateway"
)

func main() {
	sweep.OnSignal()
	os.Exit(gateway.Main(os.Args[1:], os.Stdout, os.Stderr))
}
