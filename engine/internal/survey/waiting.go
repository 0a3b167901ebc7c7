package survey

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/explain"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/internal/schedule"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// The causes for which a pod need not wait much longer.
const (
	fits     = "fits"
	preempts = "preempts"
)

// Causes are all that a pending pod can have.
var Causes = []string{"resources", "selector", "taint", "cordon", "spread", "pod-affinity", "port", "volume", "device", "gated", "no-scheduler", preempts, fits, "other"}

var (
	ruleCauses = map[rules.Rule]string{
		rules.NodeResourcesFit: "resources", rules.NodeAffinity: "selector", rules.NodeName: "selector", rules.NodeDeclaredFeatures: "selector",
		rules.TaintToleration: "taint", rules.NodeUnschedulable: "cordon", rules.PodTopologySpread: "spread", rules.InterPodAffinity: "pod-affinity",
		rules.NodePorts: "port", rules.VolumeBinding: "volume", rules.VolumeZone: "volume", rules.VolumeRestrictions: "volume", rules.NodeVolumeLimits: "volume",
		rules.DynamicResources: "device",
	}
	outcomeCauses = map[schedule.Outcome]string{schedule.Placed: fits, schedule.Preempts: preempts, schedule.Gated: "gated", schedule.NoScheduler: "no-scheduler"}
)

// pending decides each pod as if it were next, but replicas only once, and explains each
// workload's failures once for each of kube-scheduler's messages.
func (v *surveyor) pending() error {
	type about struct {
		workload manifest.Key
		text     string
	}
	byLikeness, byMessage, byObstacle := map[about]int{}, map[about]int{}, map[about]int{} // positions in Concerns
	for _, pod := range v.Base.Pending("") {
		if pod.Terminating {
			continue
		}
		object, source := v.Base.Object(pod.Key()).(*corev1.Pod), v.Memo.Source(v.Base, pod)
		likeness, err := workload.Afresh(object).Marshal()
		like := about{source, pod.Nominated + string(likeness)}
		i, known := byLikeness[like]
		if !known && err == nil {
			err = v.decide(workload.Subject{Object: object, Stored: true}, func(attempt *schedule.Attempt) {
				message := about{source, outcomeCauses[attempt.Outcome] + attempt.Message}
				if i, known = byMessage[message]; !known {
					c := concernOf(attempt)
					if i, known = byObstacle[about{source, c.Obstacle}]; !known {
						c.Subject, c.Example = source, pod.Key()
						i, v.Concerns = len(v.Concerns), append(v.Concerns, c)
					}
					byObstacle[about{source, c.Obstacle}] = i
				}
				byMessage[message], byLikeness[like], known = i, i, true
			})
		}
		if known {
			c := &v.Concerns[i]
			c.Pods, c.Waiting = c.Pods+1, append(c.Waiting, Identity{pod.Name(), string(object.UID)})
		}
		if err := v.settle(err); err != nil {
			return err
		}
	}
	return nil
}

// decide shows the attempt at one pod, which is worded for its namespace.
func (v *surveyor) decide(pod workload.Subject, visit func(*schedule.Attempt)) error {
	fork := v.Base.Fork()
	pods, _, err := workload.Expand(fork, []workload.Subject{pod}, nil)
	if len(pods) > 0 {
		batch := schedule.NewBatch(fork, v.within(pod.Object.GetNamespace()).Options)
		defer batch.Close()
		visit(batch.Decide(&pods[0]))
	}
	return err
}

func concernOf(attempt *schedule.Attempt) Concern {
	misses := explain.Misses(attempt)
	account := explain.Of(attempt, misses, explain.Options{MaxNodes: 1, Locate: func(path string) string { return path }})
	c := Concern{Message: account.Summary, Cause: outcomeCauses[attempt.Outcome]}
	switch {
	case attempt.Refusal != nil:
		c.Obstacle = attempt.Refusal.By
	case attempt.Outcome == schedule.Unschedulable && len(misses) > 0:
		// A node that the pod does not select is no near miss, unless all are such.
		selected := slices.IndexFunc(misses, func(m *explain.Miss) bool {
			return !slices.ContainsFunc(m.Unmet, func(c *rules.Condition) bool { return c.Rule == rules.NodeAffinity })
		})
		unmet := misses[max(selected, 0)].Unmet
		first := unmet[max(slices.IndexFunc(unmet, func(c *rules.Condition) bool { return c.Rule == rules.NodeAffinity }), 0)]
		if c.Cause, c.Obstacle = ruleCauses[first.Rule], first.Text.String(); c.Cause == "volume" {
			c.Obstacle = string(first.Rule) // each of a StatefulSet's pods has a claim of its own
		}
	}
	if c.Cause == "" {
		c.Cause = "other"
	}
	c.Obstacle = c.Cause + " " + c.Obstacle
	return c
}

// uncreated asks the controllers that make pods themselves, as a Deployment can have all its
// replicas while its new ReplicaSet gets none.
func (v *surveyor) uncreated() error {
	told := map[manifest.Key]bool{}
	return v.eachController(func(kind manifest.Kind) bool {
		traits := workload.TraitsOf(kind)
		return traits.Through == "" && !traits.Once && (!kind.IsCustom() || !traits.Ends)
	}, func(object manifest.Object) error {
		key := manifest.KeyOf(object)
		if replicas := manifest.Replicas(object); replicas != nil && int(*replicas) <= len(workload.Members(v.Base, object)) {
			return nil
		}
		fork := v.Base.Fork()
		pods, _, err := workload.Expand(fork, []workload.Subject{{Object: object, Stored: true}}, nil)
		lacking := len(pods)
		pods = slices.DeleteFunc(pods, func(pod workload.Pod) bool { return v.Base.Pod(pod.Path()) != nil })
		subject := manifest.KeyOf(workload.Owner(v.Base, object))
		if len(pods) == 0 || told[subject] {
			return err
		}
		// Its pending pods are to count against a quota, and Expand has taken them out.
		batch := schedule.NewBatch(v.Base.Fork(), v.within(key.Namespace).Options)
		defer batch.Close()
		if attempt := batch.DecidePeaceably(&pods[0]); attempt.Outcome == schedule.Rejected {
			c := concernOf(attempt)
			c.Subject, c.Example, c.Cause, c.Pods = subject, key, "", len(pods)
			if len(pods) < lacking {
				c.refused = pods[0].Object()
			}
			v.Concerns, told[subject] = append(v.Concerns, c), true
		}
		return nil
	})
}
