package kv

import (
	"errors"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"
)

// badgerStore numbers its own versions. With Badger's numbering, every read waits for the write under way and its sync.
type badgerStore struct {
	db      *badger.DB
	version atomic.Uint64 // of the last write
	folder  string
	reserve uint64
}

// keptVersions is far more writes than can pass between a reader's taking a version and its taking hold of the files.
const keptVersions = 4096

// reserve is the free space below which nothing is written. Badger writes through mappings, where a full disk is a
// crash.
const reserve = 256 << 20

func openBadger(folder string) (Store, error) {
	if err := errors.Join(checkSpace(filepath.Dir(folder), reserve), settle(folder)); err != nil {
		return nil, err
	}
	db, err := badger.OpenManaged(badger.DefaultOptions(folder).
		WithSyncWrites(true).                                // by default it never syncs
		WithDetectConflicts(false).                          // there is one writer
		WithCompression(options.None).WithBlockCacheSize(0). // hashes and signatures don't compress
		WithValueLogFileSize(16 << 20).                      // no value is large enough to go there
		WithMemTableSize(16 << 20).                          // a larger one misses the CPU's cache more
		WithMetricsEnabled(false).WithLoggingLevel(badger.WARNING))
	if err != nil {
		return nil, err
	}
	b := &badgerStore{db: db, folder: folder, reserve: reserve}
	b.version.Store(db.MaxVersion())
	return b, nil
}

// settle repairs what a kill can leave: a log that was made but not yet sized, which Badger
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

func (b *badgerStore) Get(key []byte) ([]byte, error) {
	txn := b.db.NewTransactionAt(b.version.Load(), false)
	defer txn.Discard()
	item, err := txn.Get(key)
	if errors.Is(err, badger.ErrKeyNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return item.ValueCopy(nil)
}

func (b *badgerStore) Scan(prefix, start []byte, visit func(key, value []byte) bool) (err error) {
	txn := b.db.NewTransactionAt(b.version.Load(), false)
	defer txn.Discard()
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
}

func (b *badgerStore) Write(changes []Change) (err error) {
	if err := checkSpace(b.folder, b.reserve); err != nil {
		return err
	}
	version := b.version.Load()
	txn := b.db.NewTransactionAt(version, true)
	defer txn.Discard()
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
	if err := txn.CommitAt(version+1, nil); err != nil {
		return err
	}
	b.version.Store(version + 1)
	b.db.SetDiscardTs(version - min(version, keptVersions))
	return nil
}

func (b *badgerStore) Close() error { return b.db.Close() }
