//go:build !unix

package hub

func descriptorLimit() uint64 { return 0 }
