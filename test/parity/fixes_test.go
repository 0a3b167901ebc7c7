package parity_test

import (
	"encoding/json"
	"maps"
	"slices"
	"testing"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/storage/volume"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/test/parity"
)

func TestFixesPlaceThePod(t *testing.T) {
	events := []string{"combined", "in a batch"}
	for kind, name := range berthv1.EditKind_name {
		// Generated pods have been admitted, and so meet no quota and no injector.
		if k := berthv1.EditKind(kind); k != 0 && k != berthv1.EditKind_EDIT_KIND_RAISE_QUOTA && k != berthv1.EditKind_EDIT_KIND_RECONFIGURE {
			events = append(events, name)
		}
	}
	failures, mended, empty := 0, 0, 0
	eachInquiry(t, engine.Detail{MaxNodes: 10, Fixes: true}, func(q *inquiry) {
		if q.answer.Decision.Outcome != engine.Placed {
			if q.Snapshot().Count(manifest.Node) == 0 {
				empty++
			}
			if failures++; len(q.answer.Fixes) > 0 {
				mended++
			} else if q.answer.NoFix == "" {
				q.failf("there is no fix, and no reason")
			}
		}
		for _, fix := range q.answer.Fixes {
			q.seen["fix"]++
			for _, edit := range fix.Edits {
				q.seen[berthv1.EditKind(edit.Kind).String()]++
			}
			if len(fix.Edits) > 1 {
				q.seen["combined"]++
			}
			if q.answer.Placed > 0 {
				q.seen["in a batch"]++
			}
			q.checkFix(fix)
		}
	}, events...)
	// A cluster without nodes has none to copy, and Berth makes none up.
	if t.Logf("%d of %d failures have a fix, and %d are in a cluster without nodes", mended, failures, empty); mended*100 < (failures-empty)*95 {
		t.Error("that is less than 95% of the others")
	}
}

func (q *inquiry) checkFix(fix engine.Fix) {
	step := parity.Step{Ask: slices.Clone(q.pods)}
	for _, record := range fix.Changes {
		if record.Data == nil && record.Key.Path() == q.answer.Decision.Pod {
			q.seen["made again by its owner"]++ // as for a patch to one
			return
		}
		if record.Data == nil {
			step.Delete = append(step.Delete, record.Key.String())
			continue
		}
		text, err := record.JSON()
		q.must(err)
		q.must(json.Unmarshal([]byte("["+string(text)+"]"), &step.Put))
		q.checkFacts(record)
	}
	step.Put = append(step.Put, q.provision(step.Put)...)
	if fix.Patch != nil {
		i := slices.IndexFunc(q.pods, func(pod *corev1.Pod) bool { return manifest.KeyOf(pod) == fix.Patch.Target })
		if i < 0 {
			q.seen["patch to an owner"]++ // which kube-scheduler could not turn into a pod
			return
		}
		if step.Ask[i] = q.patched(q.pods[i], fix.Patch.JSON); step.Ask[i] == nil {
			return
		}
		if fix.Patch.Recreate {
			step.Ask[i].Status = corev1.PodStatus{QOSClass: step.Ask[i].Status.QOSClass}
		}
	}
	decisions, err := q.Suppose(q.Context(), step)
	if err != nil {
		q.failf("after %+v: %v", fix.Edits, err)
		return
	}
	for _, d := range decisions {
		if d.Outcome != engine.Placed {
			q.failf("after %+v, %s is not placed: %s", fix.Edits, d.Pod, d.Message)
			return
		}
		if d.Pod == q.answer.Decision.Pod {
			if d.Node != fix.Node || d.Feasible != fix.Feasible {
				q.failf("%+v promised %s of %d nodes, and gave %s of %d", fix.Edits, fix.Node, fix.Feasible, d.Node, d.Feasible)
			}
			return
		}
	}
}

// checkFacts sees that a node keeps its labels, and gains none that says what or where it is.
func (q *inquiry) checkFacts(change manifest.Record) {
	old := q.Snapshot().Get(change.Key)
	if change.Key.Kind != manifest.Node || old.Data == nil {
		return
	}
	before, err := old.Decode()
	q.must(err)
	after, err := change.Decode()
	q.must(err)
	labels := maps.Clone(after.GetLabels())
	if _, had := before.GetLabels()["disk"]; !had { // the one generated label that a person sets
		delete(labels, "disk")
	}
	if !maps.Equal(labels, before.GetLabels()) {
		q.failf("%s had the labels %v, and gets %v", change.Key, before.GetLabels(), after.GetLabels())
	}
}

// provision does the volume controller's part for new claims that do not wait
// for a pod: it binds each, and returns their volumes.
func (q *inquiry) provision(objects parity.Objects) (volumes parity.Objects) {
	for _, object := range objects {
		claim, ok := object.(*corev1.PersistentVolumeClaim)
		if !ok || claim.Spec.VolumeName != "" {
			continue
		}
		made := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: "provisioned-" + claim.Name}}
		if record := q.Snapshot().Get(manifest.Key{Kind: "StorageClass", Name: volume.GetPersistentVolumeClaimClass(claim)}); record.Data != nil {
			object, err := record.Decode()
			q.must(err)
			class := object.(*storagev1.StorageClass)
			if *class.VolumeBindingMode == storagev1.VolumeBindingWaitForFirstConsumer {
				continue
			}
			made.Spec.NodeAffinity, made.Spec.CSI = within(class.AllowedTopologies), &corev1.CSIPersistentVolumeSource{Driver: class.Provisioner, VolumeHandle: made.Name}
		}
		claim.Spec.VolumeName, claim.Status.Phase, claim.Annotations = made.Name, corev1.ClaimBound, map[string]string{volume.AnnBindCompleted: "yes"}
		volumes = append(volumes, made)
	}
	return volumes
}

// within returns the reach of a volume that may be made anywhere that its class allows.
func within(allowed []corev1.TopologySelectorTerm) *corev1.VolumeNodeAffinity {
	if allowed == nil {
		return nil
	}
	terms := make([]corev1.NodeSelectorTerm, len(allowed))
	for i, term := range allowed {
		for _, e := range term.MatchLabelExpressions {
			terms[i].MatchExpressions = append(terms[i].MatchExpressions, corev1.NodeSelectorRequirement{Key: e.Key, Operator: corev1.NodeSelectorOpIn, Values: e.Values})
		}
	}
	return &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: terms}}
}

// patched applies a patch to a pod as its author wrote it, without defaults.
func (q *inquiry) patched(pod *corev1.Pod, text string) *corev1.Pod {
	patch, err := jsonpatch.DecodePatch([]byte(text))
	q.must(err)
	document, err := json.Marshal(pod)
	q.must(err)
	if document, err = patch.Apply(document); err != nil {
		q.failf("%s does not apply: %v", text, err)
		return nil
	}
	patched := &corev1.Pod{}
	q.must(json.Unmarshal(document, patched))
	for _, added := range patched.Spec.Tolerations[len(pod.Spec.Tolerations):] {
		if added.Key == "" || added.Effect == "" || added.Operator != corev1.TolerationOpEqual {
			q.failf("%+v tolerates more than one taint", added)
		}
	}
	return patched
}
