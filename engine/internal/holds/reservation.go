package holds

import (
	"encoding/json"
	"iter"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/manifest"
)

// Kind is the kind of a reservation's own record. No manifest can have it.
const Kind manifest.Kind = "Reservation"

// Reservation outlives its holds until it expires, to recognise a repeated request.
// Its JSON is stored.
type Reservation struct {
	// ExpiresMillis is in Unix time.
	ExpiresMillis int64 `json:"expiresMillis"`
	// Request identifies the request that made it, and Answer is what that got.
	Request []byte `json:"request"`
	Answer  []byte `json:"answer"`
	// Places has each hold that it made. One that is gone and not lost was used.
	Places []Place `json:"places"`
	// Owner, if any, is whose share it counts against, and Bytes how large it was when it
	// was made. A Berth that does not know them passes over them.
	Owner string `json:"owner,omitempty"`
	Bytes int    `json:"bytes,omitempty"`
}

// Place is one hold, as it was made.
type Place struct {
	Pod  string `json:"pod"` // "namespace/name"
	Node string `json:"node"`
	Lost bool   `json:"lost,omitempty"`
}

// Key returns the key of the place's hold.
func (p Place) Key(reservation string) manifest.Key {
	namespace, name, _ := strings.Cut(p.Pod, "/")
	return manifest.Key{Kind: manifest.Pod, Namespace: namespace, Name: cluster.HoldName(reservation, name)}
}

// object lets a snapshot keep a reservation, decoded, among Kubernetes' objects.
type object struct {
	metav1.PartialObjectMetadata
	reservation Reservation
}

// Owns reports whether a key is that of a reservation or of a hold.
func Owns(key manifest.Key) bool { return key.Kind == Kind || cluster.IsHold(key) }

// Prepare makes the entry for a reservation's stored record.
func Prepare(s *cluster.Snapshot, record manifest.Record) (cluster.Entry, error) {
	o := new(object)
	err := json.Unmarshal(record.Data, &o.reservation)
	return s.Prepare(o, record), err
}

// Get returns a reservation, whose slices are shared.
func Get(s *cluster.Snapshot, id string) (r Reservation, exists bool) {
	o, exists := s.Object(manifest.Key{Kind: Kind, Name: id}).(*object)
	if exists {
		r = o.reservation
	}
	return r, exists
}

// All yields the reservations by id.
func All(s *cluster.Snapshot) iter.Seq2[string, Reservation] {
	return func(yield func(string, Reservation) bool) {
		for record := range s.Records(Kind, "") {
			if r, _ := Get(s, record.Key.Name); !yield(record.Key.Name, r) {
				return
			}
		}
	}
}
