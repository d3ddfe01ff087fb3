//go:build linux || darwin

package kv

import (
	"fmt"
	"syscall"
)

func checkSpace(folder string, wanted uint64) error {
	var disk syscall.Statfs_t
	if syscall.Statfs(folder, &disk) == nil && disk.Blocks > 0 && disk.Bavail*uint64(disk.Bsize) < wanted {
		return fmt.Errorf("the disk has less than %d MiB free", wanted>>20)
	}
	return nil
}
