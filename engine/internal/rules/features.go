package rules

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/component-helpers/nodedeclaredfeatures"

	"github.com/berthproject/berth/engine/internal/words"
)

var modelledVersion = version.MajorMinor(1, 37)

// filterFeatures keeps a pod off kubelets that lack what its spec uses.
func filterFeatures(p *Plan) {
	library := nodedeclaredfeatures.DefaultFramework
	needed, err := library.InferForPodScheduling(&nodedeclaredfeatures.PodInfo{Spec: &p.pod.Spec}, modelledVersion)
	if err == nil && needed.IsEmpty() {
		return
	}
	names, unmapErr := library.Unmap(needed)
	if err != nil || unmapErr != nil {
		panic(fmt.Sprintf("the feature library refuses its own version or result: %v, %v", err, unmapErr))
	}
	for _, name := range names {
		lacking := p.setOf(p.s.Declaring(name))
		lacking.Invert(p.all)
		p.add(&Check{Rule: NodeDeclaredFeatures, Reason: words.Say("node(s) didn't match Pod's required features"), Fails: lacking, describe: func() []Condition {
			text := words.Say("feature %s", words.Plain(name))
			return only(Condition{Text: text, Cause: Feature{name}, Fact: always(words.Say("does not declare %s", text))})
		}})
	}
}
