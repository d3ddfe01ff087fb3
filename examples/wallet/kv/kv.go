// Package kv is an ordered store on disk, in bbolt or in Badger, with the same promise of durability from each.
package kv

import (
	"fmt"
	"os"
	"path/filepath"
)

// The engines.
const Bolt, Badger = "bbolt", "badger"

// Change sets a key, or deletes it if Value is nil.
type Change struct{ Key, Value []byte }

// Store is safe for one writer and any number of readers at once.
type Store interface {
	// Get returns a copy of the value, or nil.
	Get(key []byte) ([]byte, error)
	// Scan visits, in order and at one moment, the keys with a prefix from start on, until visit returns false.
	// The slices last only until it returns, and it must not use the store.
	Scan(prefix, start []byte, visit func(key, value []byte) bool) error
	// Write makes all of the changes or none, in their order, and returns nil only once they are synced to disk.
	// Readers may see them before that. It keeps no hold on them, and may reorder the slice.
	Write(changes []Change) error
	Close() error
}

// EngineIn is the engine whose data a folder has, or empty.
func EngineIn(folder string) string {
	for _, engine := range []string{Bolt, Badger} {
		if _, err := os.Stat(filepath.Join(folder, engine)); err == nil {
			return engine
		}
	}
	return ""
}

// Open makes the folder if need be, for its owner alone. It refuses one that has the other engine's data, or that is in
// use.
func Open(engine, folder string) (s Store, err error) {
	if found := EngineIn(folder); found != "" && found != engine {
		return nil, fmt.Errorf("%s has a ledger in %s, not in %s", folder, found, engine)
	}
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, err
	}
	open := map[string]func(string) (Store, error){Bolt: openBolt, Badger: openBadger}[engine]
	s, err = open(filepath.Join(folder, engine))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", folder, err)
	}
	// A new file's name must last too. Not every system can sync a folder.
	syncPath(folder)
	syncPath(filepath.Dir(filepath.Clean(folder)))
	return s, nil
}

func syncPath(path string) error {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		file, err = os.Open(path)
		if err != nil {
			return err
		}
	}
	defer file.Close()
	return file.Sync()
}
