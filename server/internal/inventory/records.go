package inventory

import (
	"github.com/berthproject/berth/engine/manifest"
	"github.com/berthproject/berth/store"
)

// Before returns the object that a change replaced. It has no data if there was none.
func Before(c *store.Change) manifest.Record { return toRecord(c.Key, c.Previous) }

// After returns the object that a change left. It has no data if it was deleted.
func After(c *store.Change) manifest.Record { return toRecord(c.Key, c.Version) }

func toRecord(key string, version store.Version) manifest.Record {
	return manifest.Record{Key: manifest.ParseKey(key), Data: version.Data, Origin: manifest.Origin(version.Origin)}
}

func toObject(r manifest.Record) store.Object {
	return store.Object{Key: r.Key.String(), Version: store.Version{Data: r.Data, Origin: byte(r.Origin)}}
}

func toChanges(records []manifest.Record, author Author) []store.Change {
	changes := make([]store.Change, len(records))
	for i, record := range records {
		changes[i] = store.Change{Object: toObject(record), Actor: author(record.Key)}
	}
	return changes
}
