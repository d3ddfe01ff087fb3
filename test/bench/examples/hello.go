//go:build linux

package main

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

func hello() error {
	os.Setenv("HELLO_SECRET", rand.Text()+rand.Text())
	token, err := exec.Command(program("hello"), "token").Output()
	if err != nil {
		return err
	}
	url := "http://" + address + "/hello?name=Ada"
	overHTTP2 := filepath.Join(scratch, "http2.yaml")
	if err := os.WriteFile(overHTTP2, fmt.Appendf(nil, "http2: true\nsteps: [{get: %q}]", url), 0o600); err != nil {
		return err
	}
	serve := program("hello") + " --listen " + address
	steps := cumulativeSteps(serve+" --preset=first-draft", "--router=gin",
		"--handler=append", "--router=mux", "--router=fasthttp")
	mux := serve + " --router=mux"
	for _, extra := range []string{"--log", "--jwt", "--rate-limit=1e9"} {
		steps = append(steps, step{title: "With `" + extra + "`", a: mux, b: mux + " " + extra})
	}
	steps = append(steps,
		step{title: "Over HTTP/2", a: mux, b: mux, more: []string{overHTTP2}},
		step{title: "`GOMAXPROCS=1`", a: mux, b: "GOMAXPROCS=1 " + mux},
		step{
			title: "That, and pinned",
			a:     "GOMAXPROCS=1 " + mux,
			b:     fmt.Sprint("GOMAXPROCS=1 taskset -c ", lastCore, " ", mux),
		},
		step{title: "first-draft to tuned", a: serve + " --preset=first-draft", b: serve})
	return compare(steps, url, "--slo", "p99<50ms,errors<1%",
		"-H", "Authorization: Bearer "+strings.TrimSpace(string(token)))
}
