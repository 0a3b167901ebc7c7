package manifest

import (
	"bytes"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	kjson "sigs.k8s.io/json"

	"github.com/berthproject/berth/engine/internal/limit"
)

// checkSize refuses an encoded object that would take too much memory to decode.
func checkSize(kind Kind, data []byte, countValues func([]byte) int) error {
	if len(data) <= limit.ObjectValues {
		return nil
	}
	if err := limit.CheckSize(len(data), limit.ObjectBytes, "the "+string(kind)); err != nil {
		return err
	}
	return limit.Check(countValues(data), limit.ObjectValues, "values in the "+string(kind))
}

func countCommas(data []byte) int { return bytes.Count(data, []byte(",")) }

// countMessages counts the protobuf fields that could be messages, to a depth that no
// object passes. It must read on wherever Kubernetes' decoder would, so it refuses nothing.
func countMessages(data []byte, depth int) (count int) {
	const varint, fixed64, delimited, fixed32 = 0, 1, 2, 5
	number := func() (value uint64) {
		for shift, more := 0, true; more && len(data) > 0; shift += 7 {
			value, more, data = value|uint64(data[0]&0x7f)<<shift, data[0] >= 0x80, data[1:]
		}
		return value
	}
	for len(data) > 0 && depth < 20 {
		size := 0
		switch number() & 7 {
		case varint:
			number()
		case fixed64:
			size = 8
		case fixed32:
			size = 4
		case delimited:
			length := number()
			if length > uint64(len(data)) {
				return count
			}
			size = int(length)
			count += 1 + countMessages(data[:size], depth+1)
		}
		data = data[min(size, len(data)):]
	}
	return count
}

// checkQuantities refuses an encoded object with a quantity that decoding might
// never finish. Only the decoder can tell one from a commit's hash such as
// 12e4567, so it is first given a copy in which all such texts are spoilt.
func checkQuantities(data []byte, decode func([]byte) error) error {
	var spoilt []byte
	for i := range limit.ExcessDigits(data) {
		if spoilt == nil {
			spoilt = slices.Clone(data)
		}
		spoilt[i] = 'x'
	}
	if spoilt == nil {
		return nil
	}
	err := decode(spoilt)
	if bareNumber, _ := kjson.SyntaxErrorOffset(err); bareNumber || errors.Is(err, resource.ErrFormatWrong) {
		return limit.ErrQuantity
	}
	return nil
}

// checkCounts bounds the lists whose items are compared with one another, or with
// every node. The mirror does not come this way, and takes whatever its cluster has.
func checkCounts(object Object) error {
	var spec *corev1.PodSpec
	fields := podFieldsOf(object)
	if fields.template != nil {
		spec = &fields.template.Spec
	}
	switch o := object.(type) {
	case *corev1.Node:
		return limit.Check(len(o.Spec.Taints), limit.Items, "taints")
	case *corev1.Pod:
		spec = &o.Spec
	}
	if spec == nil {
		return nil
	}
	return limit.CheckPod(spec, len(fields.claims))
}
