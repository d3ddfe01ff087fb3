//go:build linux

package main

import (
	"fmt"
	"os/exec"
	"strconv"

	"github.com/brunt-dev/brunt/bench/rig"
	"github.com/brunt-dev/brunt/internal/backend"
)

func match() error {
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
	scorer, err := backend.FreeAddress()
	if err != nil {
		return err
	}
	stop, err := rig.StartListening(exec.Command(program("match"), "scorer", "--listen", scorer), scorer)
	if err != nil {
		return err
	}
	defer stop()
	if _, err := rig.Measure(exec.Command(program("match"), "generate", "--postgres", postgres.URL(), "--profiles", strconv.Itoa(*profiles))); err != nil {
		return err
	}
	serve := fmt.Sprintf("%s --listen %s --postgres %s --redis redis://%s --scorer http://%s", program("match"), address, postgres.URL(), redis.Address, scorer)
	steps := ladder(serve+" --preset=first-draft", "--pool=sized", "--pool=pgx", "--transport=reused", "--scoring=binary", "--hot-cache", "--pool-contexts", "--governor", "--shed")
	steps = append(steps, step{title: "first-draft to tuned", a: serve + " --preset=first-draft", b: serve})
	return compare(steps, "examples/match/match.yaml", "--to", "http://"+address)
}
