package rules

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/component-helpers/nodedeclaredfeatures"

	"github.com/berthproject/berth/engine/internal/versions"
	"github.com/berthproject/berth/engine/internal/words"
)

// libraryVersion is that of the library, which forgets a feature once all kubelets have it.
var libraryVersion = version.MajorMinor(1, uint(versions.Newest))

// filterFeatures keeps a pod off kubelets that lack what its spec uses.
func filterFeatures(p *Plan) {
	if !p.version.Has(versions.DeclaredFeatures) {
		return
	}
	library := nodedeclaredfeatures.DefaultFramework
	needed, err := library.InferForPodScheduling(&nodedeclaredfeatures.PodInfo{Spec: &p.pod.Spec}, libraryVersion)
	if err == nil && needed.IsEmpty() {
		return
	}
	names, unmapErr := library.Unmap(needed)
	if err != nil || unmapErr != nil {
		panic(fmt.Sprintf("the feature library refuses its own version or result: %v, %v", err, unmapErr))
	}
	for _, name := range names {
		if name == "VolumeBindMountOptions" && !p.version.Has(versions.BindMountOptions) {
			continue
		}
		lacking := p.setOf(p.s.Declaring(name))
		lacking.Invert(p.all)
		p.add(&Check{Rule: NodeDeclaredFeatures, Reason: words.Say("node(s) didn't match Pod's required features"), Fails: lacking, describe: func() []Condition {
			text := words.Say("feature %s", words.Plain(name))
			return only(Condition{Text: text, Cause: Feature{name}, Fact: always(words.Say("does not declare %s", text))})
		}})
	}
}
