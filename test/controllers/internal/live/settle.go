package live

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berthproject/berth/internal/recorded"
)

const (
	pollInterval = 100 * time.Millisecond
	// patience is longer than a Job's back-off after six failures.
	patience = 7 * time.Minute
	// pokeAfter lets a burst of changes end first.
	pokeAfter = 300 * time.Millisecond
	// pokeAgain is for a status that stays behind.
	pokeAgain = 10 * time.Second
	// longQuiet covers the scheduler's back-off, and the second for which the Job controller gathers events.
	longQuiet = 3 * time.Second
)

// settle returns the cluster when it is at rest: no controller has work that is known, and
// nothing has changed for a while and then for a whole beat of the pulse.
func (r *run) settle(ctx context.Context) (*Cluster, error) {
	var (
		last, work string
		calmSince  time.Time
		poked      bool // since the last change
		pokedAt    = time.Now()
		goal       int64 // the beat to wait for, once it has been quiet
	)
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		beats, c := r.beats.Load(), r.look(r.site)
		r.notePreemptions(c)
		busy, err := r.kubelets.tend(ctx, c)
		if err != nil {
			return nil, errors.Join(err, r.plane.Check())
		}
		work = "the kubelets"
		if !busy {
			work = r.work(ctx, c)
		}
		now := fingerprint(c)
		switch {
		case work != "" && time.Since(pokedAt) > pokeAgain:
			if err := r.poke(ctx, c); err != nil {
				return nil, err
			}
			pokedAt = time.Now()
			fallthrough
		case work != "" || now != last:
			last, calmSince, poked, goal = now, time.Now(), false, 0
		case !poked && time.Since(calmSince) > pokeAfter:
			if err := r.poke(ctx, c); err != nil {
				return nil, err
			}
			calmSince, poked = time.Now(), true
		case poked && goal == 0 && (time.Since(calmSince) > longQuiet || !mayBackOff(c)):
			goal = beats + wholeBeat
		case goal > 0 && beats >= goal:
			return c, nil
		}
		if err := pause(ctx, pollInterval); err != nil {
			return nil, err
		}
	}
	return nil, errors.Join(fmt.Errorf("no rest after %v, waiting for %q\n%s", patience, work, last), r.plane.Check())
}

// mayBackOff reports whether something may be about to act, with nothing to show for it.
func mayBackOff(c *Cluster) bool {
	return len(c.Jobs) > 0 || slices.ContainsFunc(c.Pods, func(pod *corev1.Pod) bool { return pod.Spec.NodeName == "" })
}

// fingerprint leaves out what keeps changing in a cluster at rest, such as the scheduler's messages.
func fingerprint(c *Cluster) string {
	var text strings.Builder
	for _, o := range c.all {
		fmt.Fprint(&text, o.GetName(), " ", o.GetUID(), " ", o.GetGeneration(), o.GetFinalizers())
		switch o := o.(type) {
		case *corev1.Pod:
			fmt.Fprint(&text, " ", o.Spec.NodeName, " ", o.Status.Phase, " ", recorded.StateOf(o), " ", o.Status.NominatedNodeName)
		case *corev1.Node:
			fmt.Fprint(&text, " ", o.ResourceVersion)
		}
		text.WriteByte('\n')
	}
	return text.String()
}

// poke has controllers look again. One that a quota has refused backs off for minutes. A
// budget's status stays stale after a change of scale that touches no pod, and after a change
// to a pod that has another budget too.
func (r *run) poke(ctx context.Context, c *Cluster) error {
	patch := fmt.Appendf(nil, `{"metadata": {"annotations": {%q: "%d"}}}`, pokeAnnotation, time.Now().UnixNano())
	for _, o := range c.all {
		switch o.(type) {
		case *policyv1.PodDisruptionBudget:
		case *appsv1.ReplicaSet, *appsv1.StatefulSet, *appsv1.DaemonSet:
			if len(c.Quotas) == 0 {
				continue
			}
		default:
			continue
		}
		if _, err := r.resourceOf(untyped(o)).Patch(ctx, o.GetName(), types.MergePatchType, patch, metav1.PatchOptions{}); !stale(err) {
			return err
		}
	}
	return nil
}

const pokeAnnotation = "example.com/poked"

// notePreemptions sees each victim, as only a kubelet's deletion ends one.
func (r *run) notePreemptions(c *Cluster) {
	for _, pod := range c.Pods {
		if target := condition(pod, corev1.DisruptionTarget); target != nil && target.Reason == corev1.PodReasonPreemptionByScheduler {
			r.Preempted[pod.UID] = true
		}
	}
}
