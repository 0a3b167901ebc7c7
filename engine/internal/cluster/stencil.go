package cluster

import (
	"bytes"
	"encoding/binary"
	"maps"
	"math"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/engine/manifest"
)

// Stencil makes the entry of a pod from that of the replica before it, without
// decoding either. Replicas are neighbours in a store, and decoding them all
// would be most of a restart. The zero value is ready to use.
//
// It compares two encoded pods in every byte but those of the fields listed in
// personal, none of which a family reads. So it may miss a replica, which costs a
// decoding, but cannot take a different pod for one.
type Stencil struct {
	model      *Pod
	modelBytes []byte

	// These are of the last record given to Copy.
	common        []byte
	node, started []byte
	labels        []ownLabel
	claims        [][]byte // their names
}

type ownLabel struct {
	key   string
	value []byte
}

// field says what to do with one field of a protobuf message. The zero value compares it.
type field struct {
	// take reports whether it has dealt with a value.
	take   func(s *Stencil, value []byte) bool
	inside []field // by number
}

var (
	skip       = field{take: func(*Stencil, []byte) bool { return true }}
	containers = field{inside: []field{9: skip}} // volumeMounts
	claimName  = field{take: func(s *Stencil, name []byte) bool { s.claims = append(s.claims, name); return true }}

	personal = []field{
		podMetadata: {inside: []field{
			1: skip, metadataUID: skip, 7: skip, metadataCreated: skip, 12: skip, // and name, generation, annotations
			11: {take: (*Stencil).takeOwnLabel},
		}},
		podSpec: {inside: []field{
			specVolumes: {
				take:   func(_ *Stencil, volume []byte) bool { return isProjected(volume) }, // the token's has a random name
				inside: []field{2: {inside: []field{10: {inside: []field{1: claimName}}}}},
			},
			2:  containers,
			20: containers,
			10: {take: func(s *Stencil, node []byte) bool { s.node = node; return true }},
			16: skip,                       // hostname
			18: {inside: []field{1: skip}}, // nodeAffinity, which a DaemonSet sets
		}},
		3: {inside: []field{7: {take: func(s *Stencil, time []byte) bool { s.started = time; return true }}}},
	}
)

// takeOwnLabel keeps the value, and leaves a mark of which label it was to be compared.
func (s *Stencil) takeOwnLabel(entry []byte) bool {
	first, key, rest := nextField(entry)
	i := slices.IndexFunc(ownLabels[:], func(own string) bool { return own == string(key) })
	second, value, others := nextField(rest)
	if i < 0 || first != 1 || second != 2 || len(others) > 0 {
		return false
	}
	s.labels, s.common = append(s.labels, ownLabel{ownLabels[i], value}), append(s.common, labelMark, byte(i))
	return true
}

// Copy returns a record's entry, if it is a replica of the last pod to be Traced.
func (s *Stencil) Copy(record manifest.Record) (Entry, bool) {
	s.common, s.node, s.started, s.labels, s.claims = s.common[:0], nil, nil, s.labels[:0], s.claims[:0]
	var started metav1.Time
	if record.Key.Kind != manifest.Pod || IsHold(record.Key) || !s.read(record.Data, personal) || len(s.node) == 0 || started.Unmarshal(s.started) != nil {
		s.common = s.common[:0]
		return Entry{}, false
	}
	for i := 0; len(s.labels) == 0 && i < len(s.claims); i++ { // without labels of its own, they are part of its shape
		s.common = append(binary.AppendUvarint(s.common, uint64(len(s.claims[i]))), s.claims[i]...)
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
	if len(s.labels) > 0 {
		pod.Shape = s.ownShape()
	}
	return Entry{Record: record, pod: &pod}, true
}

// ownShape returns the model's, with the labels and claims that have just been read.
func (s *Stencil) ownShape() *Shape {
	labels, claims, names := maps.Clone(s.model.Labels), slices.Clone(s.model.Claims), s.claims
	for _, label := range s.labels {
		labels[label.key] = string(label.value)
	}
	for i := range claims {
		if !claims[i].Ephemeral && len(names) > 0 {
			claims[i].Name, names = string(names[0]), names[1:]
		}
	}
	return s.model.Sibling(labels, claims)
}

// Trace takes as the model the entry of the record that Copy has just declined.
func (s *Stencil) Trace(e Entry) {
	if len(s.common) > 0 {
		s.model, s.modelBytes, s.common = e.pod, s.common, s.modelBytes
	}
}

// These are wire types that no field which is compared has. A message within another is written as a
// group, as its length may differ.
const groupStart, labelMark = 3, 4

// read appends a message's common bytes, and reports whether it is well formed.
func (s *Stencil) read(message []byte, fields []field) bool {
	for len(message) > 0 {
		number, value, rest := nextField(message)
		var f field
		if number < uint64(len(fields)) {
			f = fields[number]
		}
		switch {
		case number == 0:
			return false
		case f.take != nil && f.take(s, value):
		case f.inside != nil:
			s.common = binary.AppendUvarint(s.common, number<<3|groupStart)
			if !s.read(value, f.inside) {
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
	if len(message) > 1 && message[0]&0x87 == 2 && message[1] < 0x80 && int(message[1])+2 <= len(message) { // as most are
		return uint64(message[0] >> 3), message[2:][:message[1]], message[2:][message[1]:]
	}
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
