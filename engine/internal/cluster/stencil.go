package cluster

import (
	"bytes"
	"encoding/binary"
	"math"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/engine/manifest"
)

// Stencil makes the entry of a pod from that of the replica before it, without
// decoding either. Replicas are neighbours in a store, and decoding them all
// was most of a restart. The zero value is ready to use.
//
// It compares two encoded pods in every byte but those of the fields listed in
// personal, none of which a shape reads. So it may miss a replica, which costs a
// decoding, but cannot take a different pod for one.
type Stencil struct {
	model         *Pod
	modelBytes    []byte
	common        []byte // of the last record given to Copy
	node, started []byte // likewise
}

// field says what to do with one field of a protobuf message.
type field struct {
	skip   bool
	keep   func(*Stencil) *[]byte // where to put a skipped field's value
	inside map[uint64]field
}

var (
	skip       = field{skip: true}
	containers = field{inside: map[uint64]field{9: skip}} // volumeMounts

	personal = map[uint64]field{
		1: {inside: map[uint64]field{1: skip, 5: skip, 7: skip, 8: skip, 12: skip}}, // name, uid, generation, creationTimestamp, annotations
		2: {inside: map[uint64]field{
			2:  containers,
			20: containers,
			10: {skip: true, keep: func(s *Stencil) *[]byte { return &s.node }},
			16: skip,                                // hostname
			18: {inside: map[uint64]field{1: skip}}, // nodeAffinity, which a DaemonSet sets
		}},
		3: {inside: map[uint64]field{7: {skip: true, keep: func(s *Stencil) *[]byte { return &s.started }}}},
	}
)

// Copy returns a record's entry, if it is a replica of the last pod to be Traced.
func (s *Stencil) Copy(record manifest.Record) (Entry, bool) {
	s.common, s.node, s.started = s.common[:0], nil, nil
	var started metav1.Time
	if record.Key.Kind != manifest.Pod || IsHold(record.Key) || !s.read(record.Data, personal, 0) || len(s.node) == 0 || started.Unmarshal(s.started) != nil {
		s.common = s.common[:0]
		return Entry{}, false
	}
	if s.model == nil || !bytes.Equal(s.common, s.modelBytes) {
		return Entry{}, false
	}
	pod := *s.model
	pod.Path, pod.Node, pod.Started, pod.data = record.Key.Path(), string(s.node), math.MaxInt64, record.Data
	pod.Origin = record.Origin
	if s.started != nil {
		pod.Started = started.Unix()
	}
	return Entry{Record: record, pod: &pod}, true
}

// Trace takes as the model the entry of the record that Copy has just declined.
func (s *Stencil) Trace(e Entry) {
	if len(s.common) > 0 {
		s.model, s.modelBytes, s.common = e.pod, s.common, s.modelBytes
	}
}

// read appends a message's common bytes, and reports whether it is well formed.
func (s *Stencil) read(message []byte, fields map[uint64]field, parent uint64) bool {
	for len(message) > 0 {
		number, value, rest := nextField(message)
		if number == 0 {
			return false
		}
		switch f := fields[number]; {
		case f.keep != nil:
			*f.keep(s) = value
		case f.skip, parent == podSpec && number == specVolumes && isProjected(value): // the token's volume has a random name
		case f.inside != nil:
			s.common = binary.AppendUvarint(s.common, number<<3|3) // as a group, whose length may differ
			if !s.read(value, f.inside, parent<<8|number) {
				return false
			}
			s.common = append(s.common, 0)
		default:
			s.common = append(s.common, message[:len(message)-len(rest)]...)
		}
		message = rest
	}
	return true
}

func isProjected(volume []byte) bool {
	_, _, afterName := nextField(volume)
	_, source, _ := nextField(afterName)
	kind, _, others := nextField(source)
	return kind == projectedVolume && len(others) == 0
}

// nextField splits off a number or a length-delimited field, the only two that
// Kubernetes' types have. For anything else it returns field 0.
func nextField(message []byte) (number uint64, value, rest []byte) {
	tag, n := binary.Uvarint(message)
	if n <= 0 {
		return 0, nil, nil
	}
	length, m := binary.Uvarint(message[n:])
	rest = message[n+max(m, 0):]
	switch {
	case m > 0 && tag&7 == 0:
		return tag >> 3, nil, rest
	case m > 0 && tag&7 == 2 && length <= uint64(len(rest)):
		return tag >> 3, rest[:length], rest[length:]
	}
	return 0, nil, nil
}
