// Profiled is brunt, but each run leaves a CPU profile beside the binary, for a profile-guided build.
package main

import (
	"context"
	"log"
	"os"
	"path/filepath"
	"runtime/pprof"

	"github.com/brunt-dev/brunt/internal/cli"
)

func main() {
	profile, err := os.CreateTemp(filepath.Dir(os.Args[0]), "*.pprof")
	if err == nil {
		err = pprof.StartCPUProfile(profile)
	}
	if err != nil {
		log.Fatal(err)
	}
	code := cli.Main(context.Background(), os.Args[1:], os.Stdout, os.Stderr)
	pprof.StopCPUProfile()
	os.Exit(code)
}
