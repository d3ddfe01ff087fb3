//go:build linux

// Brunt is the generator as it ships, but it answers release.Signal.
package main

import (
	"github.com/brunt-dev/brunt/bench/soak/release"
	"github.com/brunt-dev/brunt/internal/cli"
)

func main() {
	release.OnSignal()
	cli.Process()
}
