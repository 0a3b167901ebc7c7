package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"
)

// Backups, and what replicas send each other, are streams of commits. Each part of
// a commit is its revision, its length in 4 bytes, and the part as the log has it.
// All the objects of one revision are sent as one commit.

// maxPartBytes is far above the largest object that a request can carry.
const maxPartBytes = 1 << 30

func writeCommit(w io.Writer, commit Commit) error {
	for first := true; first || len(commit.Changes) > 0; first = false {
		var part []byte
		key := number(commit.Revision)
		part, commit.Changes = encodePart(key, commit)
		if _, err := w.Write(binary.BigEndian.AppendUint32(key, uint32(len(part)))); err != nil {
			return err
		}
		if _, err := w.Write(part); err != nil {
			return err
		}
	}
	return nil
}

func writeObjects(w io.Writer, revision Revision, objects iter.Seq[Object]) error {
	part := Commit{Revision: revision, Partial: true}
	for object := range objects {
		part.Changes = append(part.Changes, Change{Object: object})
		if len(part.Changes) == loadObjects {
			if err := writeCommit(w, part); err != nil {
				return err
			}
			part.Changes = part.Changes[:0]
		}
	}
	part.Partial = false
	return writeCommit(w, part)
}

// readCommit returns the next commit whole, or io.EOF if there is none.
func readCommit(r io.Reader) (whole Commit, err error) {
	for {
		var header [12]byte
		if _, err := io.ReadFull(r, header[:]); err != nil {
			if errors.Is(err, io.EOF) && !whole.Partial {
				return Commit{}, io.EOF
			}
			return Commit{}, cutShort(err)
		}
		size := binary.BigEndian.Uint32(header[8:])
		data, err := io.ReadAll(io.LimitReader(r, int64(min(size, maxPartBytes))))
		if err != nil || len(data) < int(size) {
			return Commit{}, cutShort(err)
		}
		part, err := decodePart(header[:8], data)
		if err != nil || whole.Partial && part.Revision != whole.Revision {
			return Commit{}, errors.New("an entry fails its checksum")
		}
		whole = (Commit{part.Revision, part.Time, append(whole.Changes, part.Changes...), part.Partial})
		if !whole.Partial {
			return whole, nil
		}
	}
}

func cutShort(err error) error {
	if err == nil || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("it is cut short: %w", io.ErrUnexpectedEOF)
	}
	return err
}
