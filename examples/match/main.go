// Match is a dating service's API, on Gin. See README.md.
package main

import (
	"context"
	"errors"
	"log"
	"net"

	"github.com/brunt-dev/brunt/examples/internal/service"
	"github.com/brunt-dev/brunt/examples/match/scoring"
	"github.com/brunt-dev/brunt/examples/match/store"
)

func main() { service.Main("match", run) }

func run(ctx context.Context, arguments []string) error {
	if len(arguments) > 0 && arguments[0] == "scorer" {
		return runScorer(ctx, arguments[1:])
	} else if len(arguments) > 0 && arguments[0] == "generate" {
		return runGenerate(ctx, arguments[1:])
	}
	c, err := readConfig(arguments)
	if err != nil {
		return err
	}
	a, err := openApp(ctx, c)
	if err != nil {
		return err
	}
	defer a.close()
	listener, err := net.Listen("tcp", c.listen)
	if err != nil {
		return err
	}
	log.Printf("Match is at http://%s", listener.Addr())
	return service.Serve(ctx, listener, a.routes())
}

func runScorer(ctx context.Context, arguments []string) error {
	var address string
	flags := service.NewFlags("match scorer [FLAGS]   serves the scoring service alone")
	flags.Listen(&address, "127.0.0.1:8081")
	if err := flags.Read(arguments); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	log.Printf("The scorer is at http://%s", listener.Addr())
	return service.Serve(ctx, listener, scoring.Handler())
}

func runGenerate(ctx context.Context, arguments []string) error {
	where, flags := store.Options{Pool: store.Default}, service.NewFlags("match generate [FLAGS]   fills an empty database with made-up profiles")
	addStoreFlags(flags, &where)
	count := flags.Int("profiles", 1_000_000, "how `many`")
	if err := flags.Read(arguments); err != nil {
		return err
	} else if *count < 1 || *count > maxProfiles {
		return service.UsageError("--profiles is from 1 to 10000000")
	}
	s, err := store.Open(ctx, where)
	if err != nil {
		return err
	}
	defer s.Close()
	generated, err := generate(ctx, s, *count)
	if err == nil && !generated {
		return errors.New("the database has profiles already")
	}
	return err
}

// generate leaves alone a store that has any profile.
func generate(ctx context.Context, s *store.Store, count int) (bool, error) {
	if empty, err := s.Empty(ctx); err != nil || !empty || count == 0 {
		return false, err
	}
	log.Printf("Generating %d profiles, each with the key %q.", count, store.GeneratedKey)
	return true, s.Generate(ctx, count)
}
