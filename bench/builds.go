//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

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
	probe, err := backend.FreeAddress()
	if err != nil {
		return err
	}
	proxies := b.withPeers()
	proxies[0] = b.gateway(proxies[0].name, "probe: "+probe, "")
	return b.hold(contest{proxies: proxies}, func(all []running) error {
		taken := make(chan error, 1)
		go func() {
			profile, err := rig.Fetch("http://" + probe + "/debug/pprof/profile?seconds=30")
			if err == nil {
				err = os.WriteFile(b.profile, profile, 0o644)
			}
			taken <- err
		}()
		_, err := b.show(all[0], get("/small", "-d30s"))
		return errors.Join(err, <-taken)
	})
}
