// Package operators has the rows that describe custom kinds: what to keep of each, and
// which pods its operator makes. rows.yaml gives their form.
package operators

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"
)

// Row describes one kind. One without Roles is only kept.
type Row struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	// Names are the plural, and then kubectl's short names.
	Names       []string `json:"names"`
	ClusterWide bool     `json:"clusterWide"`
	// Secrets are the names of fields that are never stored, besides those of every custom kind.
	Secrets []string `json:"secrets"`
	// Harmless are the keys that stay in one of those, if it is a mapping.
	Harmless []string `json:"harmless"`
	// Status are the fields of its status that the mirror keeps, besides those that conditions read.
	Status []string `json:"status"`

	Roles []Role `json:"roles"`
	// Refers finds the object that paths call "ref".
	Refers *Reference `json:"refers"`
	// Owners are the kinds that stand between it and its pods, and Label is the one in
	// which its pods have its name.
	Owners []string `json:"owners"`
	Label  string   `json:"label"`
	// RevisionLabel has a value of its own for each template.
	RevisionLabel string `json:"revisionLabel"`
	// Scale is the field that scaling sets.
	Scale Value `json:"scale"`
	// Named says that a pod's name and volumes pass to its successor, and Ends that pods run to completion.
	Named bool `json:"named"`
	Ends  bool `json:"ends"`
	// Under any of Suspended or Finished it makes no pods.
	Suspended []Condition `json:"suspended"`
	Finished  []Condition `json:"finished"`
	// Of Updates, the first that applies is how running pods get a new template. With none they keep the old.
	Updates []Update `json:"updates"`
	Gang    *Gang    `json:"gang"`
	// Unjudged are fields that change its pods in ways that the row does not describe.
	Unjudged []Value `json:"unjudged"`
	// Adjust names Berth's own code for what no path can say.
	Adjust string `json:"adjust"`
}

// Role is the pods that have one template.
type Role struct {
	Name Value `json:"name"`
	// Each is a list or a mapping, for every "item" of which there is such a role.
	Each Value     `json:"each"`
	When Condition `json:"when"`
	// It has as many pods as the largest of Count, or else one. An autoscaler of its
	// own, if it is Elastic, adds more, up to Most.
	Count   []Product `json:"count"`
	Elastic bool      `json:"elastic"`
	Most    Product   `json:"most"`
	// Labels are those that its operator adds, and that tell its pods from the other roles'.
	Labels map[string]Value `json:"labels"`
	// Template is where its pod template is. If there is none, a live pod is the model,
	// or else one with a Container of that name.
	Template  Value  `json:"template"`
	Container string `json:"container"`
	// Fields say where the object sets parts of the pod, by the parts' names.
	Fields map[string]Value `json:"fields"`
	// Requests are those of the Container, if nothing else says, and Adds are more containers.
	Requests corev1.ResourceList `json:"requests"`
	Adds     []corev1.Container  `json:"adds"`
	Storage  []Storage           `json:"storage"`
	// Vital says that the workload fails if it loses one of these pods.
	Vital bool `json:"vital"`
}

// Fields are the parts of a pod that a Role may say where to find. A later one overrides an earlier.
var Fields = []string{
	"image", "resources", "containers", "nodeSelector", "affinity", "nodeAffinity", "tolerations", "topologySpreadConstraints",
	"priorityClassName", "schedulerName",
}

// Storage is a claim that each pod gets, if it has a Size.
type Storage struct {
	Each  Value `json:"each"`
	Name  Value `json:"name"`
	Size  Value `json:"size"`
	Class Value `json:"class"`
}

// Reference names an object in the same namespace, or a cluster-wide one.
type Reference struct {
	Kind  Value  `json:"kind"`
	Group string `json:"group"`
	Name  Value  `json:"name"`
}

// Update is a way to replace pods. Surge and Unavailable are numbers or percentages.
type Update struct {
	When        Condition `json:"when"`
	Surge       Value     `json:"surge"`
	Unavailable Value     `json:"unavailable"`
	// Switches says that every old pod stays until all the new ones are ready.
	Switches bool `json:"switches"`
}

// Gang has pods start only together: the Least, or else all.
type Gang struct {
	When  Condition `json:"when"`
	Least Value     `json:"least"`
}

// GroupVersion returns that of its apiVersion.
func (r *Row) GroupVersion() schema.GroupVersion {
	return schema.FromAPIVersionAndKind(r.APIVersion, r.Kind).GroupVersion()
}

// Qualified returns its kind and group, as in "Rollout.argoproj.io".
func (r *Row) Qualified() string { return r.Kind + "." + r.GroupVersion().Group }

// Table is some rows. It never changes.
type Table struct {
	Rows   []*Row
	byKind map[string]*Row
}

// Row returns that of a qualified kind, or nil.
func (t *Table) Row(kind string) *Row { return t.byKind[kind] }

// with returns a table with more rows, which take the place of any of the same kinds.
func (t *Table) with(rows []*Row) *Table {
	next := &Table{byKind: map[string]*Row{}}
	for _, r := range slices.Concat(t.Rows, rows) {
		next.Rows = append(slices.DeleteFunc(next.Rows, func(old *Row) bool { return old == next.byKind[r.Qualified()] }), r)
		next.byKind[r.Qualified()] = r
	}
	return next
}

//go:embed rows.yaml
var ownRows []byte

var (
	own = sync.OnceValue(func() *Table {
		rows, err := parse(ownRows)
		if err != nil {
			panic(fmt.Sprintf("rows.yaml: %v", err))
		}
		return new(Table).with(rows)
	})
	defined atomic.Pointer[Table]
)

// Current returns Berth's own rows, and those that have been defined.
func Current() *Table {
	if t := defined.Load(); t != nil {
		return t
	}
	return own()
}

// Define adds the rows of a file, for the life of the process.
func Define(text []byte) error {
	rows, err := parse(text)
	for done := err != nil; !done; {
		old := defined.Load()
		done = defined.CompareAndSwap(old, cmp.Or(old, own()).with(rows))
	}
	return err
}

func parse(text []byte) (rows []*Row, err error) {
	if err := yaml.UnmarshalStrict(text, &rows); err != nil {
		return nil, err
	}
	for i, r := range rows {
		if r == nil {
			return nil, fmt.Errorf("row %d is empty", i+1)
		}
		if err := r.check(); err != nil {
			return nil, fmt.Errorf("row %d (%s): %w", i+1, r.Kind, err)
		}
	}
	return rows, nil
}

func (r *Row) check() error {
	switch group := r.GroupVersion().Group; {
	case r.Kind == "" || strings.ContainsAny(r.Kind, "./ "):
		return errors.New("kind must be a kind's name, such as Rollout")
	case !strings.Contains(group, "."):
		return errors.New("apiVersion must be a custom resource's, such as argoproj.io/v1alpha1")
	case len(r.Names) == 0:
		return errors.New("names must begin with the plural, as in the API's paths")
	case r.ClusterWide && len(r.Roles) > 0:
		return errors.New("a kind that has roles must be namespaced")
	case r.Scale != "" && !strings.HasPrefix(string(r.Scale), "spec."):
		return errors.New("scale must be a path that begins with spec")
	}
	for i, role := range r.Roles {
		if role.Template == "" && role.Container == "" {
			return fmt.Errorf("role %d needs a template, or else the name of its container", i+1)
		}
		if role.Template != "" && !isPath(string(role.Template)) {
			return fmt.Errorf("role %d: template must be a path that begins with spec, item or ref", i+1)
		}
		for field := range role.Fields {
			if !slices.Contains(Fields, field) {
				return fmt.Errorf("role %d: %q is not one of the fields %s", i+1, field, strings.Join(Fields, ", "))
			}
		}
	}
	return nil
}
