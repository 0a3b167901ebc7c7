package fixes

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/explain"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/internal/schedule"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/internal/workload"
)

// freeVolume is for a pod that gets a node while another keeps its volume attached elsewhere.
// A node that is unreachable lets go of nothing, and the decision says what to do about that.
func (s *Search) freeVolume(attempt *schedule.Attempt) (edits []*edit) {
	for _, held := range rules.AttachedVolumes(attempt.View, attempt.Shape(), attempt.Pod) {
		user := held.User
		if user.Node == attempt.BoundNode || attempt.View.Unreachable(user.Node) {
			continue
		}
		edits = append(edits, joinUser(user), s.retire(attempt, func(old *cluster.Pod) bool { return old.Path == user.Path }))
		if s.mayEvict(attempt, user) {
			edits = append(edits, evict("evict "+user.Path, []*cluster.Pod{user}, words.Say(", which has claim %s", words.Name(held.Claim))))
		}
		others := func(v corev1.Volume) bool { return explain.ClaimOf(attempt.Pod, v) != held.Claim }
		return append(edits, scratch(slices.DeleteFunc(slices.Clone(attempt.Admitted().Spec.Volumes), others)))
	}
	return nil
}

// joinUser has a pod follow another, since pods on one node can share its volume.
func joinUser(user *cluster.Pod) *edit {
	labels := maps.Clone(user.Labels)
	maps.DeleteFunc(labels, func(key, _ string) bool { return workload.IsControllerLabel(key) })
	if len(labels) == 0 {
		return nil
	}
	term := corev1.PodAffinityTerm{TopologyKey: corev1.LabelHostname, LabelSelector: &metav1.LabelSelector{MatchLabels: labels}}
	return onPod(EditPod, "join "+user.Path, 3, words.Say("require the node of %s, by a pod affinity", words.Pod(user.Path)), func(spec *corev1.PodSpec) {
		required := &orNew(&orNew(&spec.Affinity).PodAffinity).RequiredDuringSchedulingIgnoredDuringExecution
		*required = append(*required, term)
	}).costs(Margin, words.Say("they share one node, and fail together"))
}
