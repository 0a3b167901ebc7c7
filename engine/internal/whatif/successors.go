package whatif

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/nodetemplate"
	"github.com/berthproject/berth/engine/internal/pace"
	"github.com/berthproject/berth/engine/internal/supply"
	"github.com/berthproject/berth/engine/internal/validate"
	"github.com/berthproject/berth/engine/internal/verdict"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

// successor is the node that takes an old one's place in an upgrade.
type successor struct {
	*nodetemplate.Template
	// barred, unless empty, is why it cannot be started. It is added all the same, to
	// show what else would block, unless its zone is down.
	barred words.Text
	down   bool
}

func (u *upgrade) planSuccessors(r UpgradeRequest) error {
	succession := supply.NewSuccession(u.Base, u.Catalog)
	u.successors = map[string]successor{}
	for _, name := range u.how.order {
		old := cluster.Get[*corev1.Node](u.Base, "", name)
		next, model, err := u.successorOf(old, succession, r)
		if err = cmp.Or(err, pace.Yield(u.ctx), u.Base.Afford(len(u.successors)*pace.TemplateBytes)); err != nil {
			return err
		}
		u.successors[name] = successor{nodetemplate.Like(u.Base, next, model), succession.Replace(old, next), succession.Down(next)}
		if pool, key := succession.Outgrown(next); pool != nil && r.InstanceType == "" && len(u.gaps) == 0 {
			u.gaps = append(u.gaps, verdict.Gap{
				Kind: verdict.NodePool, Names: []words.Word{words.Name(pool.Name), words.Kind("NodePool")},
				Text:   words.Say("%s no longer allows %s, so its new nodes will differ from the old", pool, words.Label(key, next.Labels[key])),
				Remedy: "Say how with --to-type or --to-label, or accept it.",
			})
		}
		if was, now := old.Labels[corev1.LabelArchStable], next.Labels[corev1.LabelArchStable]; was != "" && was != now {
			u.note(words.Say("the new nodes are %s, so every image must run on that, which Berth does not check", words.Value(now)).For(u.Options.Namer))
		}
	}
	u.Notes = slices.Clip(u.Notes) // each playing adds its own
	return nil
}

func (u *upgrade) successorOf(old *corev1.Node, succession *supply.Succession, r UpgradeRequest) (*corev1.Node, nodetemplate.Model, error) {
	node, model := old.DeepCopy(), nodetemplate.Model{Twin: old.Name, Peer: old.Name}
	if n, _ := u.Base.NodeNamed(old.Name); supply.Virtual(u.Base.Node(n)) {
		return nil, model, words.Errorf("%s is a virtual node, which is replaced by restarting its pods", words.Node(old.Name))
	}
	succession.Renew(node)
	if r.InstanceType != "" {
		var known bool
		if node, model.Twin, known = supply.Retyped(u.Base, u.Catalog, node, r.InstanceType); !known {
			return nil, model, words.Errorf("no node is of the instance type %q, and no catalogue lists it", words.Value(r.InstanceType))
		}
	}
	for action, edits := range [...][]string{Label: r.Labels, Taint: r.Taints} {
		if len(edits) > 0 {
			if err := cmp.Or(checkLimits([]Change{{Edits: edits}}), editNode(node, Action(action), edits)); err != nil {
				return nil, model, err
			}
		}
	}
	if err := validate.Stored(node); err != nil {
		return nil, model, words.Errorf("%s: %w", manifest.KeyOf(node), err)
	}
	return node, model, nil
}
