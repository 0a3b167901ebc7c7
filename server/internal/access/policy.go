package access

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
)

// policy is a snapshot that has a file's roles and bindings, and nothing else.
type policy struct{ *engine.Snapshot }

// readPolicy passes over nothing: a misspelt resourceNames would widen its rule.
func readPolicy(path string, data []byte) (policy, error) {
	var report manifest.Report
	records, err := engine.Read(manifest.Source{Name: path, Data: data}, &report)
	if err != nil {
		return policy{}, err
	}
	// An empty file has a warning too, but to call it broken would keep the rights that it takes away.
	if warnings := report.Warnings(); len(warnings) > 0 && len(records) > 0 {
		return policy{}, errors.New(strings.Join(warnings, "; "))
	}
	others := slices.Sorted(maps.Keys(report.Skipped))
	for _, record := range records {
		if record.Key.Kind.Resource().Group != rbacv1.GroupName {
			others = append(others, string(record.Key.Kind))
		}
	}
	if len(others) > 0 {
		return policy{}, fmt.Errorf("%s has a %s, but a policy is only roles and their bindings", path, others[0])
	}
	snapshot, _, err := new(engine.Snapshot).Apply(records)
	return policy{snapshot}, err
}

// masters may do anything in the evaluator's eyes. Here the group has only what it is
// bound to, or any authority that can name it could overrule the file.
const masters = "system:masters"

func (p policy) allows(user *User, op engine.Operation) bool {
	groups := user.Groups
	if slices.Contains(groups, masters) {
		bound := func(g engine.Grant) bool {
			return g.Binding.Name != "" && g.Subject.Kind == rbacv1.GroupKind && g.Subject.Name == masters
		}
		if slices.ContainsFunc(p.WhoCan(op), bound) {
			return true
		}
		groups = slices.DeleteFunc(slices.Clone(groups), func(group string) bool { return group == masters })
	}
	_, allowed := p.CanI(engine.User{Name: user.Name, Groups: groups}, op)
	return allowed
}
