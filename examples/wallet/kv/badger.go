package kv

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"
)

type badgerStore struct{ db *badger.DB }

func openBadger(folder string) (Store, error) {
	if err := settle(folder); err != nil {
		return nil, err
	}
	db, err := badger.Open(badger.DefaultOptions(folder).
		WithSyncWrites(true).                                // by default it never syncs
		WithDetectConflicts(false).                          // there is one writer
		WithCompression(options.None).WithBlockCacheSize(0). // hashes and signatures don't compress
		WithValueLogFileSize(16 << 20).                      // no value is large enough to go there
		WithMetricsEnabled(false).WithLoggingLevel(badger.WARNING))
	return badgerStore{db}, err
}

// settle mends what a kill can leave: a log that was made but not yet sized, which Badger
// refuses to open, and one with writes that it would replay although they were never synced.
func settle(folder string) error {
	files, _ := os.ReadDir(folder)
	for _, file := range files {
		path := filepath.Join(folder, file.Name())
		if kind := filepath.Ext(path); kind != ".mem" && kind != ".vlog" {
			continue
		}
		info, err := file.Info()
		if err == nil && info.Size() == 0 {
			err = os.Remove(path)
		} else if err == nil {
			err = syncPath(path)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (b badgerStore) Get(key []byte) (value []byte, err error) {
	err = b.db.View(func(txn *badger.Txn) error {
		item, err := txn.Get(key)
		if err == nil {
			value, err = item.ValueCopy(nil)
		}
		return err
	})
	if errors.Is(err, badger.ErrKeyNotFound) {
		return nil, nil
	}
	return value, err
}

func (b badgerStore) Scan(prefix, start []byte, visit func(key, value []byte) bool) error {
	return b.db.View(func(txn *badger.Txn) (err error) {
		iterator := txn.NewIterator(badger.IteratorOptions{Prefix: prefix})
		defer iterator.Close()
		more := true
		for iterator.Seek(start); err == nil && more && iterator.Valid(); iterator.Next() {
			item := iterator.Item()
			err = item.Value(func(value []byte) error {
				more = visit(item.Key(), value)
				return nil
			})
		}
		return err
	})
}

func (b badgerStore) Write(changes []Change) error {
	return b.db.Update(func(txn *badger.Txn) (err error) {
		for _, change := range changes {
			if change.Value == nil {
				err = txn.Delete(change.Key)
			} else {
				err = txn.Set(change.Key, change.Value)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (b badgerStore) Close() error { return b.db.Close() }
