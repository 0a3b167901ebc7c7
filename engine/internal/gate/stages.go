package gate

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// The annotations by which Helm and Argo CD order a release.
const (
	helmHook    = "helm.sh/hook"
	helmWeight  = "helm.sh/hook-weight"
	helmPolicy  = "helm.sh/resource-policy"
	argoHook    = "argocd.argoproj.io/hook"
	argoWave    = "argocd.argoproj.io/sync-wave"
	argoOptions = "argocd.argoproj.io/sync-options"
)

type phase int

const (
	beforeSync phase = iota - 1
	sync
	afterSync
	// later is for what makes its pods at a time of its own, as a CronJob does.
	later
)

// stage is the objects that are applied together, once those before them are ready.
type stage struct {
	turn
	items []*Item
}

type turn struct {
	phase phase
	wave  int
	// alone is the name of a Helm hook, as Helm waits for each before it makes the next.
	alone string
}

func (t turn) compare(other turn) int {
	return cmp.Or(cmp.Compare(t.phase, other.phase), cmp.Compare(t.wave, other.wave), strings.Compare(t.alone, other.alone))
}

func listed(object manifest.Object, annotation string) (values []string) {
	for value := range strings.SplitSeq(object.GetAnnotations()[annotation], ",") {
		if value = strings.TrimSpace(value); value != "" {
			values = append(values, value)
		}
	}
	return values
}

func isHook(object manifest.Object) bool {
	return len(listed(object, helmHook))+len(listed(object, argoHook)) > 0
}

// isReplaced reports whether an object is deleted before it is made again.
func isReplaced(object manifest.Object) bool {
	return isHook(object) || slices.Contains(listed(object, argoOptions), "Force=true")
}

// turnsOf returns none for a hook that this release does not run, such as a test. Argo CD's
// annotations come first, as it disregards Helm's where it has its own.
func turnsOf(object manifest.Object, upgrade bool) (turns []turn, err error) {
	annotations, hooks := object.GetAnnotations(), listed(object, argoHook)
	phases := map[string]phase{"PreSync": beforeSync, "Sync": sync, "PostSync": afterSync}
	var t turn
	order := argoWave
	if len(hooks) == 0 && isHook(object) {
		hooks, t.alone = listed(object, helmHook), object.GetName()
		phases = map[string]phase{"pre-install": beforeSync, "post-install": afterSync}
		if upgrade {
			phases = map[string]phase{"pre-upgrade": beforeSync, "post-upgrade": afterSync}
		}
		if annotations[argoWave] == "" {
			order = helmWeight
		}
	}
	if t.wave, err = strconv.Atoi(cmp.Or(strings.TrimSpace(annotations[order]), "0")); err != nil {
		return nil, words.Errorf("%s: %s is %q, not a whole number", manifest.KeyOf(object), words.Plain(order), words.Value(annotations[order]))
	}
	if kind := manifest.KindOf(object); len(hooks) == 0 && kind != manifest.Pod && workload.TraitsOf(kind).Once {
		return []turn{{phase: later, alone: manifest.KeyOf(object).String()}}, nil
	}
	if len(hooks) == 0 {
		return []turn{t}, nil
	}
	if !workload.Is(object) {
		t.alone = "" // Helm goes by kind first, and makes these before Jobs
	}
	for _, hook := range hooks {
		if p, runs := phases[hook]; runs {
			t.phase = p
			turns = append(turns, t)
		}
	}
	return turns, nil
}

// stagesOf returns them in order. There is always one in the phase sync.
func stagesOf(items []*Item, upgrade bool) ([]*stage, error) {
	stages, byTurn := []*stage{{}}, map[turn]*stage{}
	byTurn[turn{}] = stages[0]
	for _, item := range items {
		turns, err := turnsOf(item.Object, upgrade)
		if err != nil {
			return nil, err
		}
		for _, t := range turns {
			if byTurn[t] == nil {
				byTurn[t] = &stage{turn: t}
				stages = append(stages, byTurn[t])
			}
			byTurn[t].items = append(byTurn[t].items, item)
		}
	}
	slices.SortFunc(stages, func(a, b *stage) int { return a.compare(b.turn) })
	return stages, nil
}
