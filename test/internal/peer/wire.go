package peer

import (
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
)

// packed is an object as protobuf. A version that unpacks it drops the fields that it
// does not know, as its API server would.
type packed struct {
	Kind schema.GroupVersionKind
	Data []byte
}

type message interface {
	Marshal() ([]byte, error)
	Unmarshal([]byte) error
}

func pack(object Object) (*packed, error) {
	kinds, _, err := scheme.Scheme.ObjectKinds(object)
	if err != nil {
		return nil, err
	}
	data, err := object.(message).Marshal()
	return &packed{kinds[0], data}, err
}

func (p *packed) unpack() (Object, error) {
	object, err := scheme.Scheme.New(p.Kind)
	if err != nil {
		return nil, err
	}
	return object.(Object), object.(message).Unmarshal(p.Data)
}

func throughProtobuf(object Object) (Object, error) {
	p, err := pack(object)
	if err != nil {
		return nil, err
	}
	return p.unpack()
}
