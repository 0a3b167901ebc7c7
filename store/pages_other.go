//go:build !linux

package store

import bolt "go.etcd.io/bbolt"

func readThrough(*bolt.Tx) (done func()) { return func() {} }
