package store

import (
	"iter"
	"maps"
	"slices"
	"sort"
	"time"

	bolt "go.etcd.io/bbolt"
)

// pageBytes is how much Read takes in one transaction. An open one keeps the file
// from growing, and so can stall writes.
const pageBytes = 256 << 10

// loadObjects is how many objects Load hands over at a time.
const loadObjects = 16_384

func (f *file) Load(visit func([]Object) error) (latest Revision, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	err = f.view(func(tx *bolt.Tx) error {
		defer readThrough(tx)()
		err := f.replayLocked(tx)
		if err != nil {
			return err
		}
		b, found := f.backlog, uint64(0)
		page := make([]Object, 0, min(b.objects, loadObjects))
		add := func(key string, v Version) (err error) {
			found++
			page = append(page, Object{key, v})
			if len(page) == loadObjects {
				page, err = make([]Object, 0, loadObjects), visit(page)
			}
			return err
		}
		err = tx.Bucket(objectsBucket).ForEach(func(key, value []byte) error {
			if _, changed := b.versions[string(key)]; changed {
				return nil
			}
			v, err := decodeVersion(key, value)
			if err != nil {
				return err
			}
			return add(string(key), v)
		})
		for _, key := range slices.Sorted(maps.Keys(b.versions)) {
			if v := b.versions[key]; v.Data != nil && err == nil {
				err = add(key, v)
			}
		}
		latest = b.latest
		if err != nil {
			return err
		}
		if found != b.objects {
			return errDamaged
		}
		return visit(page)
	})
	return latest, err
}

// after returns the position that follows a part which was read at p. The step
// between revisions is 1 or -1.
func (p position) after(part Commit, step int64) position {
	if part.Partial {
		return position{p.revision, p.part + 1}
	}
	return position{revision: p.revision + Revision(step)}
}

func (f *file) Read(from, to Revision) iter.Seq2[Commit, error] {
	step := int64(1)
	if to < from {
		step = -1
	}
	return func(yield func(Commit, error) bool) {
		for next, end := (position{revision: from}), to+Revision(step); next.revision != end; {
			var page []Commit
			err := f.view(func(tx *bolt.Tx) error {
				log := tx.Bucket(logBucket)
				t, err := decodeTotals(tx.Bucket(metaBucket).Get(totalsKey))
				if err != nil {
					return err
				}
				for size := 0; next.revision != end && size < pageBytes; {
					key := next.key()
					part := log.Get(key)
					if part == nil || next.revision > t.latest {
						return ErrNoHistory
					}
					commit, err := decodePart(key, part)
					if err != nil {
						return err
					}
					page, size, next = append(page, commit), size+len(part), next.after(commit, step)
				}
				return nil
			})
			for _, commit := range page {
				if !yield(commit, nil) {
					return
				}
			}
			if err != nil {
				yield(Commit{}, err)
				return
			}
		}
	}
}

// span returns the first and last revisions in the log. If it is empty, the first
// is the one after the last.
func span(tx *bolt.Tx) (oldest, latest Revision, err error) {
	t, err := decodeTotals(tx.Bucket(metaBucket).Get(totalsKey))
	firstKey, _ := tx.Bucket(logBucket).Cursor().First()
	if firstKey == nil || err != nil {
		return t.latest + 1, t.latest, err
	}
	first, err := readPosition(firstKey)
	return first.revision, t.latest, err
}

func (f *file) Oldest() (oldest Revision, err error) {
	err = f.view(func(tx *bolt.Tx) (err error) {
		oldest, _, err = span(tx)
		return err
	})
	return oldest, err
}

func (f *file) At(when time.Time) (revision Revision, err error) {
	err = f.view(func(tx *bolt.Tx) error {
		log := tx.Bucket(logBucket)
		oldest, latest, err := span(tx)
		notLater := sort.Search(int(latest+1-oldest), func(i int) bool {
			key := position{revision: oldest + Revision(i)}.key()
			written, problem := decodeTime(key, log.Get(key))
			if problem != nil {
				err = problem
			}
			return written.After(when)
		})
		revision = oldest + Revision(notLater) - 1
		if err == nil && notLater == 0 {
			return ErrNoHistory
		}
		return err
	})
	return revision, err
}
