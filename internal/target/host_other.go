//go:build !linux

package target

func onItsOwnCores(start func() error) (cores []int, err error) { return nil, start() }
