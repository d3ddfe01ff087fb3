//go:build linux

// Brunt is the generator as it ships, but it answers sweep.Signal.
package main

import (
	"github.com/brunt-dev/brunt/bench/soak/sweep"
	"github.com/brunt-dev/brunt/internal/cli"
)

func main() {
	sweep.OnSignal()
	cli.Process()
}
