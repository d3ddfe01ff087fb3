//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/brunt-dev/brunt/bench/rig"
	"github.com/brunt-dev/brunt/internal/backend"
)

// builds holds both binaries against those of another build, such as one from before a change.
func (b *bench) builds() (err error) {
	if b.beside == "" {
		fmt.Println("Left out, because -beside names no other build.")
		return nil
	}
	other := *b
	if other.brunt, err = filepath.Abs(filepath.Join(b.beside, "brunt")); err != nil {
		return err
	}
	theirs := tool{name: "the other build", play: func(_ *bench, t turn) (score, error) { return other.playBrunt(t) }}
	if err := b.compare(workload{"/small", "", 64, []tool{bruntClosed, theirs}}); err != nil {
		return err
	}
	fmt.Println()
	return b.efficiency(contest{proxies: append(b.withPeers(), other.gateway(theirs.name, "", "")), load: get("/small")})
}

// gatewayProfile takes a CPU profile of the gateway under the plain load.
func (b *bench) gatewayProfile() error {
	if b.profile == "" {
		fmt.Println("Left out, because -profile names no file.")
		return nil
	}
	admin, err := backend.FreeAddress()
	if err != nil {
		return err
	}
	profiled := b.gateway("brunt-gateway", "", "")
	usual := profiled.config
	profiled.config = func(s setup) string { return strings.Replace(usual(s), "admin: 127.0.0.1:0", "admin: "+admin, 1) }
	return b.hold(contest{proxies: []proxy{profiled}}, func(all []running) error {
		taken := make(chan error, 1)
		go func() {
			profile, err := rig.Fetch("http://" + admin + "/debug/pprof/profile?seconds=30")
			if err == nil {
				err = os.WriteFile(b.profile, profile, 0o644)
			}
			taken <- err
		}()
		_, err := b.show(all[0], get("/small", "-d30s"))
		return errors.Join(err, <-taken)
	})
}
