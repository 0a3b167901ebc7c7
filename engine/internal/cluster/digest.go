package cluster

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"
)

// digest gathers what a shape is made from. Encoding a pod's fields as protobuf instead took a
// seventh of a decision.
type digest []byte

func (d digest) number(n int64) digest { return binary.AppendVarint(d, n) }

func (d digest) flags(flags ...bool) digest {
	for _, flag := range flags {
		d = d.number(sign(flag))
	}
	return d
}

func (d digest) texts(texts ...string) digest {
	for _, text := range texts {
		d = append(d.number(int64(len(text))), text...)
	}
	return d
}

func (d digest) message(m interface{ Marshal() ([]byte, error) }) digest {
	data, _ := m.Marshal() // only embedded JSON can fail, and pods have none
	return append(d.number(int64(len(data))), data...)
}

func (d digest) amounts(amounts Amounts) digest {
	d = d.number(int64(len(amounts)))
	for _, a := range amounts {
		d = d.texts(string(a.Name)).number(a.Value).flags(a.Binary)
	}
	return d
}

// labels leaves out a pod's own, and reports whether there are any.
func (d digest) labels(labels map[string]string) (_ digest, own bool) {
	keys := make([]string, 0, 16)
	for key := range labels {
		if !IsOwnLabel(key) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	d = d.number(int64(len(keys)))
	for _, key := range keys {
		d = d.texts(key, labels[key])
	}
	return d, len(keys) < len(labels)
}

func (d digest) key() string {
	sum := sha256.Sum256(d)
	return string(sum[:16])
}
