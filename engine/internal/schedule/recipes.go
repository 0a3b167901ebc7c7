package schedule

import (
	"hash/maphash"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/admit"
	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/profiles"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// recipe is the work that pods share if they differ only in name: admission, the
// shape and the plan.
type recipe struct {
	admission
	worded  Decision       // the parts of a decision that follow from admission
	profile *rules.Profile // nil if no scheduler serves the pod
	plan    *rules.Plan
	origin  origin
	uses    int
	// platformsSeen says that worded has any warning about them.
	platformsSeen bool
}

// recipes finds a pod's recipe: by its template's address if that has come before, by an
// elder if it has one, and otherwise by content.
type recipes struct {
	all []*recipe
	// unique has the pods whose hint no other has had, and which need not be encoded. It has nil for other hints.
	unique    map[uint64]*recipe
	byContent map[string]*recipe
	byAddress map[*corev1.Pod]*recipe
	elders    map[*corev1.Pod]*elder // by their Common
	template  *corev1.Pod
	last      *recipe
	planned   *recipe // the last to be given a plan
}

// maxRecipes bounds the memory of a batch of pods that are all different.
const maxRecipes = 512

func (b *Batch) recipeFor(pod *workload.Pod) *recipe {
	known, template := &b.recipes, pod.Template
	// The claim of an ephemeral volume is named after its pod.
	personal := slices.ContainsFunc(template.Spec.Volumes, func(v corev1.Volume) bool { return v.Ephemeral != nil })
	personal = personal || template.Status.ResourceClaimStatuses != nil // and these claims are its own
	// A webhook in a dry run may go by the name, and a policy tells if it does.
	personal = personal || b.options.DryRun != nil && !pod.Copy && hasOwnName(template)
	if template != known.template || personal {
		known.template, known.last = template, b.recipeOf(pod, personal)
	}
	if known.last.MissedName && hasOwnName(template) {
		known.template, known.last = nil, b.recipeOf(pod, true)
	}
	if personal {
		known.template = nil
	}
	return known.last
}

// hasOwnName is false of a pod whose name the API server makes up.
func hasOwnName(pod *corev1.Pod) bool {
	if owner := cluster.ControllerOf(pod).Kind; owner != "" {
		return workload.TraitsOf(owner).Named
	}
	return pod.GenerateName == ""
}

func (b *Batch) recipeOf(pod *workload.Pod, personal bool) *recipe {
	known, template := &b.recipes, pod.Template
	if known.unique == nil || len(known.all) >= maxRecipes {
		b.dropPlans()
		*known = recipes{unique: map[uint64]*recipe{}, byContent: map[string]*recipe{}, byAddress: map[*corev1.Pod]*recipe{}, elders: map[*corev1.Pod]*elder{}}
	}
	if !personal {
		if r := b.recall(pod); r != nil {
			return r
		}
	}
	from := origin{template: template}
	if personal {
		from.name = pod.Name
	}
	if b.draft == nil {
		b.draft = new(draft)
	}
	hint, content := hintOf(template), []byte(nil)
	first, met := known.unique[hint]
	if first != nil {
		known.unique[hint], known.byContent[string(b.draft.contentOf(first.origin))] = nil, first
	}
	if met {
		content = b.draft.contentOf(from)
		if r := known.byContent[string(content)]; r != nil {
			if !personal && len(known.byAddress) < 2*maxRecipes {
				known.byAddress[template] = r
			}
			return r
		}
	}
	r := b.newRecipe(b.admit(b.draft.of(from), pod.Source))
	r.origin = from
	if !personal {
		known.byAddress[template] = r
		b.options.Admissions.keep(pod, r.admission)
	}
	if met {
		known.byContent[string(content)] = r
	} else {
		known.unique[hint] = r
	}
	if pod.Common != nil && !personal && known.elders[pod.Common] == nil {
		known.elders[pod.Common] = &elder{recipe: r}
	}
	return r
}

// recall returns a recipe that needs no admitting and no comparing, or nil.
func (b *Batch) recall(pod *workload.Pod) *recipe {
	known := &b.recipes
	if r := known.byAddress[pod.Template]; r != nil {
		return r
	}
	if known.elders[pod.Common] == nil {
		switch admitted := b.options.Admissions.of(pod); {
		case admitted == nil:
			return nil
		case pod.Common == nil:
			known.byAddress[pod.Template] = b.newRecipe(*admitted)
			return known.byAddress[pod.Template]
		default:
			known.elders[pod.Common] = &elder{recipe: b.newRecipe(*admitted)}
		}
	}
	return b.siblingOf(known.elders[pod.Common], pod)
}

var hintSeed = maphash.MakeSeed()

// hintOf is equal for equal pods, and quick.
func hintOf(pod *corev1.Pod) uint64 {
	hint := maphash.String(hintSeed, pod.Namespace)
	for _, value := range pod.Labels {
		hint += maphash.String(hintSeed, value)
	}
	return hint
}

// admit does not keep the pod.
func (b *Batch) admit(pod *corev1.Pod, source manifest.Key) admission {
	r := admission{trusted: b.options.Admitted || admit.Admitted(pod)}
	if owner := cluster.ControllerOf(pod); source.Kind == manifest.Pod && owner.Kind != "" && !r.trusted { // one replica, by itself
		source = new(workload.Memo).Above(b.s, owner.In(pod.Namespace), pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey])
	}
	switch {
	case r.trusted:
		r.Pod = new(*pod)
	case b.options.DryRun != nil:
		r.Result = b.options.DryRun.Pod(b.s, source, new(*pod), b.options.Evidence.For(source))
	default:
		r.Result = admit.Witnessed(b.s, pod, b.options.Evidence.For(source))
	}
	if r.Refusal == nil {
		r.shape = b.s.ShapeOf(r.Pod)
	}
	r.Gaps = slices.Clip(r.Gaps)
	return r
}

func (b *Batch) newRecipe(admitted admission) *recipe {
	r, gaps := &recipe{admission: admitted}, admitted.Gaps
	b.recipes.all = append(b.recipes.all, r)
	if r.Refusal == nil {
		r.worded.QOSClass, r.profile = admit.QOSClass(r.Pod), b.profileFor(r.Pod)
		gaps = append(gaps, b.gaps(r)...)
	}
	namer := b.options.Namer
	b.addGaps(&r.worded, append(gaps, b.unread(r)...)) // a refusal may rest on one too
	r.worded.Warnings = words.AllFor(namer, r.Warnings)
	r.worded.Injected = wordInjections(namer, r.Injected)
	return r
}

// profileFor returns nil if no scheduler would take the pod. kube-scheduler stands in
// for another that is seen to run, or that the reader vouches for.
func (b *Batch) profileFor(pod *corev1.Pod) *rules.Profile {
	switch name := pod.Spec.SchedulerName; {
	case pod.Spec.NodeName != "":
		return rules.KubeletProfile
	case b.options.Profile != nil:
		return b.options.Profile
	case b.options.Profiles[name] == nil && (b.s.HasBound(name) || b.options.Accepted.Has(name)):
		return profiles.Stock
	}
	return b.options.Profiles[pod.Spec.SchedulerName]
}

// planOf returns a recipe's plan. One is kept only once a second pod has asked for it: until
// then the next pod is better off with its arena, which is still in the cache.
func (b *Batch) planOf(r *recipe) *rules.Plan {
	if last := b.recipes.planned; last != nil && (last != r && last.uses == 1 || len(last.shape.Claims) > 0) {
		last.dropPlan()
	}
	if r.plan != nil && r.plan.Outdated() {
		r.dropPlan()
	}
	b.recipes.planned = r
	if r.plan == nil {
		r.plan = b.memory.Compile(b.s, r.profile, r.Pod, r.shape)
	}
	r.uses++
	return r.plan
}

func (r *recipe) dropPlan() {
	if r.plan != nil {
		r.plan.Release()
		r.plan = nil
	}
}

// Close ends an attempt that was not committed, and gives back the plans' memory.
func (b *Batch) Close() {
	b.restoreHold("")
	b.dropPlans()
	b.tracer.close()
}

func (b *Batch) dropPlans() {
	for _, r := range b.recipes.all {
		r.dropPlan()
	}
	if r := b.recipes.planned; r != nil { // it may be a sibling's
		r.dropPlan()
	}
}
