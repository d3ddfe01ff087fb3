//go:build linux

package main

import (
	"fmt"
	"path/filepath"
)

// builds compares both binaries with those of another build, such as one from before a change.
func (b *bench) builds() (err error) {
	if b.beside == "" {
		fmt.Println("Left out, because -beside names no other build.")
		return nil
	}
	other := *b
	other.brunt, err = filepath.Abs(filepath.Join(b.beside, "brunt"))
	if err != nil {
		return err
	}
	theirs := tool{
		name: "the other build",
		run:  func(_ *bench, t toolRun) (score, error) { return other.runBrunt(t) },
	}
	if err := b.compare(workload{"/small", "", 64, []tool{bruntClosed, theirs}}); err != nil {
		return err
	}
	fmt.Println()
	return b.efficiency(proxyComparison{
		proxies: append(b.withPeers(), other.gateway(theirs.name, "", "")),
		load:    get("/small"),
	})
}
