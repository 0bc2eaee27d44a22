package main

import (
	"context"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"go.etcd.io/bbolt"
	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/brew/brew"
)

// A disk keeps what a node must not forget. It is all that a simulation replaces.
type disk interface {
	load(f *brew.Fiber) (record, error)
	// save returns once r would survive a crash. It saves all of r or nothing.
	save(f *brew.Fiber, r record) error
}

// A record is a log, or a change to one.
type record struct {
	state   *raftpb.HardState // the term and the vote; nil if unchanged
	entries []*raftpb.Entry   // they replace all from the first one's index on
}

func (r record) copyTo(storage *raft.MemoryStorage) error {
	if r.state != nil {
		if err := storage.SetHardState(r.state); err != nil {
			return err
		}
	}
	return storage.Append(r.entries)
}

// A boltDisk has one bucket. Entries are under their indexes, which count from 1.
type boltDisk struct{ db *bbolt.DB }

const stateIndex = 0

var bucketName = []byte("log")

// openBoltDisk opens a file until the current scope exits.
func openBoltDisk(f *brew.Fiber, path string) (boltDisk, error) {
	db, err := brew.Blocking(f, func(context.Context) (*bbolt.DB, error) {
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return nil, err
		}
		return bbolt.Open(path, 0o600, &bbolt.Options{Timeout: time.Second})
	})
	if err != nil {
		return boltDisk{}, fmt.Errorf("cannot open %s (is the node running already?): %w", path, err)
	}
	f.Finally(func(error) error {
		return f.Blocking(func(context.Context) error { return db.Close() })
	})
	return boltDisk{db}, nil
}

func (d boltDisk) load(f *brew.Fiber) (r record, err error) {
	err = d.update(f, func(bucket *bbolt.Bucket) error {
		return bucket.ForEach(func(key, value []byte) error {
			if binary.BigEndian.Uint64(key) == stateIndex {
				r.state = new(raftpb.HardState)
				return proto.Unmarshal(value, r.state)
			}
			entry := new(raftpb.Entry)
			r.entries = append(r.entries, entry)
			return proto.Unmarshal(value, entry)
		})
	})
	return r, err
}

func (d boltDisk) save(f *brew.Fiber, r record) error {
	return d.update(f, func(bucket *bbolt.Bucket) error {
		if len(r.entries) > 0 {
			for i := r.entries[0].GetIndex(); bucket.Get(keyOf(i)) != nil; i++ {
				if err := bucket.Delete(keyOf(i)); err != nil {
					return err
				}
			}
		}
		for _, entry := range r.entries {
			if err := put(bucket, entry.GetIndex(), entry); err != nil {
				return err
			}
		}
		if r.state == nil {
			return nil
		}
		return put(bucket, stateIndex, r.state)
	})
}

// update runs a transaction off the worker, so that the node's other fibers go on.
func (d boltDisk) update(f *brew.Fiber, fn func(*bbolt.Bucket) error) error {
	return f.Blocking(func(context.Context) error {
		return d.db.Update(func(tx *bbolt.Tx) error {
			bucket, err := tx.CreateBucketIfNotExists(bucketName)
			if err != nil {
				return err
			}
			return fn(bucket)
		})
	})
}

func put(bucket *bbolt.Bucket, index uint64, message proto.Message) error {
	value, err := proto.Marshal(message)
	if err != nil {
		return err
	}
	return bucket.Put(keyOf(index), value)
}

func keyOf(index uint64) []byte { return binary.BigEndian.AppendUint64(nil, index) }
