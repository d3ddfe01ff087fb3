package kv

import (
	"bytes"
	"errors"
	"slices"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

var bucket = []byte("ledger")

type bolt struct{ db *bbolt.DB }

func openBolt(path string) (Store, error) {
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{Timeout: time.Second})
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, errors.New("another process is using it")
	} else if err != nil {
		return nil, err
	}
	// This commit also syncs whatever a killed process left unsynced.
	if err := db.Update(func(tx *bbolt.Tx) error {
		_, err := tx.CreateBucketIfNotExists(bucket)
		return err
	}); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return bolt{db}, nil
}

func (b bolt) Get(key []byte) (value []byte, err error) {
	err = b.db.View(func(tx *bbolt.Tx) error {
		value = bytes.Clone(tx.Bucket(bucket).Get(key))
		return nil
	})
	return value, err
}

func (b bolt) Scan(prefix, start []byte, visit func(key, value []byte) bool) error {
	return b.db.View(func(tx *bbolt.Tx) error {
		cursor := tx.Bucket(bucket).Cursor()
		for key, value := cursor.Seek(start); key != nil && bytes.HasPrefix(key, prefix) && visit(key, value); {
			key, value = cursor.Next()
		}
		return nil
	})
}

func (b bolt) Write(changes []Change) error {
	// bbolt splits a page only at the commit, so keys out of order would be shifted along an ever longer one.
	slices.SortStableFunc(changes, func(x, y Change) int { return bytes.Compare(x.Key, y.Key) })
	return b.db.Update(func(tx *bbolt.Tx) (err error) {
		keys := tx.Bucket(bucket)
		for _, change := range changes {
			if change.Value == nil {
				err = keys.Delete(change.Key)
			} else {
				err = keys.Put(change.Key, change.Value)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (b bolt) Close() error { return b.db.Close() }
