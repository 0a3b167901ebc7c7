package fixes

import (
	"path"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/explain"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/internal/words"
)

// naming matches a key with a word that is, or begins with, one of some.
func naming(whole, beginnings string) *regexp.Regexp {
	return regexp.MustCompile(`(^|[^a-zA-Z])(?i:(` + whole + `)([^a-z]|$)|` + beginnings + `)`)
}

var (
	// machineMade matches the keys that a kubelet, a cloud, an autoscaler or feature discovery keeps.
	machineMade = regexp.MustCompile(`(^|\.)(kubernetes\.io|k8s\.io|amazonaws\.com|k8s\.aws|eksctl\.io|karpenter\.[a-z.]+|google\.com|gke\.io|azure\.com|` +
		`digitalocean\.com|oraclecloud\.com|nvidia\.com|amd\.com|intel\.com)/|^topology\.|(^|\.)csi\.|^agentpool$`)
	// platform matches those that say what a pod's images and drivers must be made for.
	platform = naming("arch|os", "architecture|gpu|accelerator|product|model|vendor|kernel")
	// describing matches others that say what or where a machine is.
	describing = naming("rack|host|spot|cpu", "zone|region|datacenter|hostname|instance|machine|family|generation|memory|capacity.?type|lifecycle|preemptible")
	equipment  = naming("ssd|nvme", "disk|storage")
	pool       = regexp.MustCompile(`(?i)pool|group|dedicated|tenant|team|role|hostname|metadata\.name`)
	grouping   = regexp.MustCompile(`(?i)pool|group`)
	chosenRole = regexp.MustCompile(`^node-role\.kubernetes\.io/|node-restriction\.kubernetes\.io/`)
)

// sameSort reports whether two keys both name a place, or both a group of nodes.
func sameSort(a, b string) bool {
	return explain.IsPlace(a) && explain.IsPlace(b) || grouping.MatchString(a) && grouping.MatchString(b)
}

// isFact reports whether a label says what a node is, so that to set it would only be to lie.
func isFact(key string) bool {
	if name := path.Base(key); chosenRole.MatchString(key) {
		return slices.Contains([]string{"control-plane", "master", "etcd"}, name) || platform.MatchString(name)
	}
	return machineMade.MatchString(key) || platform.MatchString(key) || describing.MatchString(key)
}

func guarded(key string) words.Text {
	if prefix, _, _ := strings.Cut(key, "/"); strings.HasSuffix("."+prefix, "."+corev1.LabelNamespaceNodeRestriction) || prefix == "node-role.kubernetes.io" {
		return words.Say("only an administrator may set %s, which marks nodes as set apart", words.Key(key))
	}
	return words.Text{}
}

// label gives a node a label that it lacks. One that it has was somebody's decision, and stays.
func (at site) label(c *rules.Condition, cause rules.Label) *edit {
	key, name := cause.Key, at.node.Name
	unused := at.View.Topology(key).Nodes.Empty()
	if was := observed[*corev1.Node](at.search, "", name); was != nil {
		if _, removed := was.Labels[key]; removed {
			return nil
		}
	}
	if _, has := at.node.Labels[key]; has || cause.From == rules.FromField || at.slips[c] != nil || isFact(key) || equipment.MatchString(key) && !unused {
		return nil
	}
	value, _ := explain.LabelFor(at.Plan.Conditions(), termOf(at.unmet, c), key)
	if value == nil {
		return nil
	}
	e := onCluster(Label, "label "+key, 3, words.Say("label %s %s", words.Node(name), words.Label(key, *value)),
		mutate("", name, func(node *corev1.Node) { setLabel(node, key, value) }),
	).by("label", "node", name, key+"="+*value)
	if !unused {
		return e.costs(Margin, words.Say("the node draws every pod that selects that label, and must suit them")).crossing(guarded(key))
	}
	e.costs(Little, words.Say("no node has the label yet: choose one of which it is true"))
	if strings.HasPrefix(key, "node-role.") { // a kubelet cannot give itself one, so it is often forgotten
		return e
	}
	return e.crossing(guarded(key))
}

// priceOfStraying is what a pod gives up if it no longer requires a label.
func (at site) priceOfStraying(c *rules.Condition, label rules.Label) (CostClass, words.Text) {
	others := explain.ValuesOn(at.View, label.Key, c.Fails)
	if slices.Contains(label.Values, "true") || slices.Contains(label.Values, "false") { // the other value says nothing by itself
		others = words.Text{}
	}
	switch key := label.Key; {
	case platform.MatchString(key) && !others.Empty():
		return Need, words.Say("it may then run on %s, and must work there too", others)
	case platform.MatchString(key):
		return Need, words.Say("it may then run without %s", c.Text)
	case pool.MatchString(key) && explain.Demands(label):
		return Need, words.Say("it may then run outside the nodes that it was meant for")
	case !others.Empty() && at.View.Topology(key).Size() > 2:
		return Margin, words.Say("it may then run on other nodes: %s", others)
	case !others.Empty():
		return Margin, words.Say("it may then run on %s nodes", others)
	}
	return Margin, words.Say("it may then run on nodes without %s", c.Text)
}

// termOf returns the term of node affinity that a node is to be made to match.
func termOf(unmet []*rules.Condition, c *rules.Condition) int {
	term := c.Term
	for _, other := range unmet {
		term = max(term, other.Term)
	}
	return term
}

func setLabel(node *corev1.Node, key string, value *string) {
	if value == nil {
		delete(node.Labels, key)
		return
	}
	if node.Labels == nil {
		node.Labels = map[string]string{}
	}
	node.Labels[key] = *value
}
