package schedule

import (
	"slices"

	"github.com/berthproject/berth/engine/internal/profiles"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/internal/verdict"
	"github.com/berthproject/berth/engine/internal/words"
)

// addGaps words some gaps for a decision, whose lists other decisions may share. Gaps
// that read the same are listed once.
func (b *Batch) addGaps(d *Decision, gaps []verdict.Gap) {
	for _, gap := range gaps {
		if text := gap.Text.For(b.options.Namer); !slices.Contains(d.Unmodelled, text) {
			d.Unmodelled = append(slices.Clip(d.Unmodelled), text)
		}
	}
	for _, unknown := range b.options.Accepted.Unknowns(b.options.Namer, gaps) {
		if !slices.ContainsFunc(d.Unknowns, func(c verdict.Cause) bool { return c.Message == unknown.Message }) {
			d.Unknowns = append(slices.Clip(d.Unknowns), unknown)
		}
	}
}

// gaps lists what would bear on a pod's scheduling and Berth cannot judge.
func (b *Batch) gaps(r *recipe) (gaps []verdict.Gap) {
	add := func(kind verdict.Kind, text words.Text, names ...words.Word) {
		gaps = append(gaps, verdict.Gap{Kind: kind, Text: text, Names: names})
	}
	spec := &r.Pod.Spec
	scheduler := words.Name(spec.SchedulerName)
	if r.profile == nil {
		add(verdict.Scheduler, words.Say("the rules of scheduler %q, if the cluster runs one", scheduler), scheduler)
		return gaps
	}
	if r.profile == profiles.Stock && b.options.Profile == nil {
		add(verdict.Scheduler, words.Say("the rules of scheduler %q, for which kube-scheduler's stand in", scheduler), scheduler)
	}
	for _, gap := range r.profile.Unmodelled {
		add(gap.Kind, gap.Text, append(slices.Clip(gap.Names), scheduler)...)
	}
	if spec.SchedulingGroup != nil {
		add(verdict.Scheduler, words.Say("the pod's scheduling group"), words.Kind("PodGroup"))
	}
	for _, sysctl := range unsafeSysctls(r.Pod) {
		add(verdict.Kubelet, words.Say("sysctl %s, which a kubelet refuses unless it is configured to allow it", words.Name(sysctl)), words.Name(sysctl))
	}
	if r.profile == rules.KubeletProfile && len(r.shape.Claims) > 0 {
		add(verdict.Volume, words.Say("the volumes of a pod that names its own node"), words.Kind("PersistentVolumeClaim"))
	}
	return gaps
}
