//go:build !linux && !darwin

package kv

func checkSpace(string, uint64) error { return nil }
