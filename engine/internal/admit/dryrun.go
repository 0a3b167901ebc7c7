package admit

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/verdict"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

// DryRun has a real API server admit a pod of a workload, or the workload itself, and store
// nothing. It must not change the object. An error means that the server gave no verdict.
// Several goroutines may call it.
type DryRun func(workload manifest.Key, object manifest.Object) (Trial, error)

// Trial is an API server's verdict.
type Trial struct {
	// Object is normalized, and as it would be stored. It is nil if it is refused.
	Object   manifest.Object
	Refusal  string
	Warnings []string
}

const byDryRun = "the API server"

func (t Trial) words() (refusal *Refusal, warnings []words.Text) {
	if t.Object == nil {
		refusal = &Refusal{By: byDryRun, Cause: words.Errorf("%s", words.Prose(t.Refusal))}
	}
	return refusal, words.Each(t.Warnings, func(text string) words.Text { return words.Say("%s", words.Prose(text)) })
}

func failedDryRun(err error) verdict.Gap {
	return verdict.Gap{
		Kind: verdict.Webhook, Text: words.Say("the dry run, as %v", err), Names: []words.Word{words.Name("dry-run")},
		Remedy: "Without it, the answer rests on Berth's own admission.",
	}
}

var errHypothetical = words.Errorf("the question changes how the pod is admitted, which the cluster cannot know")

// Pod is Witnessed, with the API server's verdict in the place of Berth's wherever it gives one.
func (run DryRun) Pod(s *cluster.Snapshot, workload manifest.Key, pod *corev1.Pod, witness Witness) Result {
	own, today := Pod(s, pod), Pod(s.Observed(), pod)
	trial, err := Trial{}, errHypothetical
	if (own.Refusal == nil) == (today.Refusal == nil) && len(own.Gaps) == len(today.Gaps) && equality.Semantic.DeepEqual(own.Pod, today.Pod) {
		trial, err = run(workload, pod)
	}
	if err != nil {
		own = Witnessed(s, pod, witness)
		own.Gaps = append(own.Gaps, failedDryRun(err))
		return own
	}
	result := Result{Pod: own.Pod, Injected: own.Injected, MissedName: own.MissedName}
	if result.Refusal, result.Warnings = trial.words(); result.Refusal != nil {
		if own.Refusal != nil && own.Refusal.Message(pod.Name).String() == trial.Refusal {
			result.Refusal = own.Refusal // which has fixes
		}
		return result
	}
	admitted := trial.Object.(*corev1.Pod).DeepCopy()
	result.Pod = pod.DeepCopy()
	result.Pod.Labels, result.Pod.Annotations, result.Pod.Spec = admitted.Labels, admitted.Annotations, admitted.Spec
	result.Pod.Status = corev1.PodStatus{QOSClass: admitted.Status.QOSClass}
	result.Injected = append(slices.Clip(own.Injected), differences(own.Pod, result.Pod, words.Say("the API server, in a dry run"))...)
	return result
}

// Settle puts the API server's verdict in the place of a submission's gaps, if it has any.
// sent is the controller before admission.
func (run DryRun) Settle(sub Submission, sent manifest.Object) Submission {
	if run == nil || sub.Gaps == nil {
		return sub
	}
	trial, err := run(manifest.KeyOf(sent), sent)
	if err != nil {
		sub.Gaps = append(sub.Gaps, failedDryRun(err))
		return sub
	}
	settled := Submission{Object: sub.Object}
	if settled.Refusal, settled.Warnings = trial.words(); settled.Refusal != nil {
		settled.Refusal.Controller = manifest.KeyOf(sent)
		return settled
	}
	settled.Object = sub.Object.DeepCopyObject().(manifest.Object)
	own, _ := manifest.Template(settled.Object)
	admitted, _ := manifest.Template(trial.Object)
	own.Spec = *admitted.Spec.DeepCopy()
	return settled
}
