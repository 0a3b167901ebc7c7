package cluster

import (
	"encoding/json"
	"fmt"
	"iter"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"

	"github.com/berthproject/berth/engine/internal/cow"
	"github.com/berthproject/berth/engine/manifest"
)

// A hold is a pod on a node, called "hold:RESERVATION:POD". No real pod has a
// colon in its name.
const (
	holdPrefix     = "hold:"
	holdAnnotation = "berth/hold"
)

// HoldDetails is what a hold's shape has beyond a pod's. Its JSON is stored.
type HoldDetails struct {
	// Claimant names the pending pod that will take it. Quotas count that pod and
	// not the hold; nodes count the hold and not the pod.
	Claimant string `json:"claimant,omitempty"`
	// Volumes has the name of the claim that each existing volume is kept for.
	Volumes map[string]string `json:"volumes,omitempty"`
	// Provisioned names the claims whose volumes are to be made for its node.
	Provisioned []string `json:"provisioned,omitempty"`
	// NewClaims are those that would be created with the pod.
	NewClaims []*corev1.PersistentVolumeClaim `json:"newClaims,omitempty"`
	// Devices are the pod's ResourceClaims, with what would be allocated to them.
	Devices []*resourcev1.ResourceClaim `json:"devices,omitempty"`
}

// HoldName returns the name of the hold that a reservation makes for a pod.
func HoldName(reservation, pod string) string { return holdPrefix + reservation + ":" + pod }

// IsHold reports whether a key is that of a hold.
func IsHold(key manifest.Key) bool {
	return key.Kind == manifest.Pod && strings.HasPrefix(key.Name, holdPrefix)
}

// HeldBy returns the two parts of a hold's name.
func (p *Pod) HeldBy() (reservation, pod string) {
	reservation, pod, _ = strings.Cut(strings.TrimPrefix(p.Name(), holdPrefix), ":")
	return reservation, pod
}

// WaitsFor names the pod that a hold waits for: its claimant, or the one it was made for.
func (p *Pod) WaitsFor() string {
	if p.Hold.Claimant != "" {
		return p.Hold.Claimant
	}
	_, pod := p.HeldBy()
	return pod
}

// PutHold creates or replaces a hold, and returns its record. It keeps the pod.
func (f *Fork) PutHold(pod *corev1.Pod, hold HoldDetails) manifest.Record {
	data, _ := json.Marshal(hold) // strings and API types always encode
	pod.Annotations = map[string]string{holdAnnotation: string(data)}
	record := manifest.Encode(pod)
	record.Origin = manifest.Held
	f.Put(f.state.Prepare(pod, record))
	return record
}

// holdText is the part of a pod's annotations that its shape reads.
func holdText(pod *corev1.Pod) string {
	if !strings.HasPrefix(pod.Name, holdPrefix) {
		return ""
	}
	return pod.Annotations[holdAnnotation]
}

func holdOf(pod *corev1.Pod) *HoldDetails {
	text := holdText(pod)
	if text == "" {
		return nil
	}
	hold := new(HoldDetails)
	if err := json.Unmarshal([]byte(text), hold); err != nil {
		panic(fmt.Sprintf("a hold that PutHold encoded does not decode: %v", err))
	}
	return hold
}

// holdIndex finds holds by what they wait for and what they keep. Each key ends in
// a space and the hold's name, since several holds may share the rest.
type holdIndex struct {
	byAwaited   cow.Map[string, *Pod]
	byVolume    cow.Map[string, *Pod]
	byProvision cow.Map[string, *Pod]
}

func (f *Fork) indexHold(p *Pod, add bool) {
	s, o, end := &f.state, f.owner, " "+p.Name()
	setIf(o, &s.byAwaited, p.Namespace+"/"+p.WaitsFor()+end, p, add)
	f.indexHeldDevices(p, add)
	for volume := range p.Hold.Volumes {
		setIf(o, &s.byVolume, volume+end, p, add)
	}
	for _, claim := range p.Hold.Provisioned {
		setIf(o, &s.byProvision, p.Namespace+"/"+claim+end, p, add)
	}
}

// HasHolds reports whether there is any hold.
func (s *Snapshot) HasHolds() bool { return s.byAwaited.Len() > 0 }

// CountHolds returns how many of the pods are holds.
func (s *Snapshot) CountHolds() int { return s.byAwaited.Len() }

// Holds yields every hold.
func (s *Snapshot) Holds() iter.Seq2[string, *Pod] { return s.byAwaited.All() }

// HoldsOf yields by name a reservation's holds in one namespace.
func (s *Snapshot) HoldsOf(namespace, reservation string) iter.Seq2[string, *Pod] {
	return cow.WithPrefix(s.pods, namespace+"/"+HoldName(reservation, ""))
}

// HoldsFor yields the holds that wait for the pod at "namespace/name".
func (s *Snapshot) HoldsFor(path string) iter.Seq2[string, *Pod] {
	return cow.WithPrefix(s.byAwaited, path+" ")
}

// HoldClaimedBy returns the hold of the pending pod at "namespace/name", or nil.
func (s *Snapshot) HoldClaimedBy(path string) *Pod {
	if s.HasHolds() {
		for _, hold := range s.HoldsFor(path) {
			if hold.Hold.Claimant != "" {
				return hold
			}
		}
	}
	return nil
}

// ClaimRef returns the claim that a volume is bound to or held for, or nil.
func (s *Snapshot) ClaimRef(volume *corev1.PersistentVolume) *corev1.ObjectReference {
	if volume.Spec.ClaimRef == nil && s.byVolume.Len() > 0 {
		for _, hold := range cow.WithPrefix(s.byVolume, volume.Name+" ") {
			return &corev1.ObjectReference{Namespace: hold.Namespace, Name: hold.Hold.Volumes[volume.Name]}
		}
	}
	return volume.Spec.ClaimRef
}

// HeldNode returns the node that a hold has chosen for a claim's new volume.
func (s *Snapshot) HeldNode(claim *corev1.PersistentVolumeClaim) (node string, chosen bool) {
	if s.byProvision.Len() > 0 {
		for _, hold := range cow.WithPrefix(s.byProvision, claim.Namespace+"/"+claim.Name+" ") {
			return hold.Node, true
		}
	}
	return "", false
}

// NewClaim returns a claim that would be created with a hold's pod, or nil.
func (s *Shape) NewClaim(name string) *corev1.PersistentVolumeClaim {
	for i := 0; s.Hold != nil && i < len(s.Hold.NewClaims); i++ {
		if claim := s.Hold.NewClaims[i]; claim.Name == name {
			return claim
		}
	}
	return nil
}
