package fixes

import (
	"encoding/json"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berthproject/berth/engine/internal/admit"
	"github.com/berthproject/berth/engine/internal/schedule"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// PatchBetween returns the patch from a controller to an edited copy. It gives a
// strategy whole, since the live one has defaults that a manifest leaves out.
func PatchBetween(target, edited manifest.Object) *Patch {
	spec := func(object manifest.Object) map[string]any {
		tree, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object.DeepCopyObject())
		if err != nil {
			panic(fmt.Sprintf("%s has no JSON form: %v", manifest.KeyOf(object), err))
		}
		return tree["spec"].(map[string]any)
	}
	from, to := spec(target), spec(edited)
	for _, field := range []string{"strategy", "updateStrategy"} {
		if diff("", from[field], to[field]) != nil {
			delete(from, field)
		}
	}
	data, _ := json.Marshal(diff("/spec", from, to)) // it came from JSON
	return &Patch{Target: manifest.KeyOf(target), JSON: string(data), ManagedBy: managerOf(target)}
}

// Lift turns a patch to a pod into one to the workload that makes it from the template at
// some path. It reports whether there is such a path.
func (p *Patch) Lift(workload manifest.Object, path string) bool {
	var operations []operation
	if path == "" || json.Unmarshal([]byte(p.JSON), &operations) != nil {
		return false
	}
	for i := range operations {
		operations[i].Path = "/" + toPointer.Replace(path) + strings.TrimPrefix(operations[i].Path, "/spec")
	}
	data, _ := json.Marshal(operations) // they came from JSON
	key := manifest.KeyOf(workload)
	*p = Patch{Target: key, JSON: string(data), Recreate: isFrozen(key.Kind), ManagedBy: managerOf(workload)}
	return true
}

var toPointer = strings.NewReplacer(".", "/", "[", "/", "]", "")

// remade is what the edit is about that has a controller make the pod again.
const remade = "remade"

// remake is for a pod that is older than its template, and that its controller leaves as it is.
func (s *Search) remake(attempt *schedule.Attempt) *edit {
	if s.Submitted || manifest.KindOf(s.Target) == manifest.Pod || workload.In(s.Base, s.Target).ReplacesPending() || !admit.Admitted(attempt.Admitted()) {
		return nil
	}
	key := manifest.ParseKey("Pod/" + attempt.Pod)
	description := words.Say("delete %s, so that it is made again from the template as it now is", words.Pod(attempt.Pod))
	return onCluster(Evict, remade, 1, description, remove(key)).by("delete", "pod", key.Name, "-n", key.Namespace, noWait).
		costs(Nothing, words.Say("none: it is not running"))
}

func isFrozen(kind manifest.Kind) bool { return workload.TraitsOf(kind).Frozen }

// managerOf names the tool that keeps an object as its source has it, or is empty. Flux and
// Argo CD come first, as they install charts too.
func managerOf(object manifest.Object) string {
	switch labels := object.GetLabels(); {
	case labels["kustomize.toolkit.fluxcd.io/name"] != "" || labels["helm.toolkit.fluxcd.io/name"] != "":
		return "Flux"
	case labels["argocd.argoproj.io/instance"] != "" || object.GetAnnotations()["argocd.argoproj.io/tracking-id"] != "":
		return "Argo CD"
	case labels["app.kubernetes.io/managed-by"] == "Helm":
		return "Helm"
	}
	return ""
}
