package render

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// Manifests prints objects as YAML documents.
func Manifests(p *Printer, objects []*berthv1.Object) error {
	for i, object := range objects {
		text, err := yaml.JSONToYAML(escapeControls([]byte(object.GetJson())))
		if err != nil {
			return err
		}
		if i > 0 {
			p.printf("---\n")
		}
		p.write(text) // YAML escapes control characters itself
	}
	return nil
}

// summary is the few fields that a table shows.
type summary struct {
	Spec struct {
		NodeName      string
		Unschedulable bool
		Taints        []struct{ Key, Value, Effect string }
		Replicas      json.Number
	}
	Status struct {
		Phase       string
		Allocatable map[string]string
	}
}

func (o *summary) describe(kind string) string {
	switch {
	case kind == "Node":
		parts := []string{"cpu " + cmp.Or(o.Status.Allocatable["cpu"], "0"), "memory " + cmp.Or(o.Status.Allocatable["memory"], "0")}
		if o.Spec.Unschedulable {
			parts = append(parts, "cordoned")
		}
		for _, taint := range o.Spec.Taints {
			parts = append(parts, strings.TrimSuffix(taint.Key+"="+taint.Value, "=")+":"+taint.Effect)
		}
		return strings.Join(parts, ", ")
	case kind == "Pod" && o.Spec.NodeName != "":
		return strings.TrimSpace(o.Status.Phase + " on " + o.Spec.NodeName)
	case kind == "Pod":
		return cmp.Or(o.Status.Phase, "Pending")
	case o.Spec.Replicas != "":
		return "replicas " + o.Spec.Replicas.String()
	}
	return o.Status.Phase
}

// Objects prints a table, with origins only where objects can have more than one.
func Objects(p *Printer, objects []*berthv1.Object, mirrors bool) error {
	origins := mirrors || slices.ContainsFunc(objects, func(o *berthv1.Object) bool { return o.GetOrigin() != berthv1.Origin_ORIGIN_GIVEN })
	header := []string{"KIND", "NAME", "DETAIL"}
	if origins {
		header = slices.Insert(header, 2, "ORIGIN")
	}
	rows := make([][]styled, len(objects))
	for i, object := range objects {
		var o summary
		if err := json.Unmarshal([]byte(object.GetJson()), &o); err != nil {
			return err
		}
		ref := object.GetRef()
		name := strings.TrimPrefix(ref.GetNamespace()+"/"+ref.GetName(), "/")
		rows[i] = []styled{plain(ref.GetKind()), plain(name), plain(o.describe(ref.GetKind()))}
		if origins {
			rows[i] = slices.Insert(rows[i], 2, plain(enumText(object.GetOrigin(), "ORIGIN_")))
		}
	}
	p.table(header, rows)
	return nil
}

// NoObjects says why a table is missing.
func NoObjects(p *Printer) { p.printf("no objects found\n") }

// Written prints what a write changed.
func Written(p *Printer, revision uint64, counts *berthv1.ChangeCounts) {
	p.printf("revision %d: %s\n", revision, DescribeCounts(counts))
}

// NotFound returns the warning, if any, for objects that were not there to delete.
func NotFound(counts *berthv1.ChangeCounts) []string {
	if counts.GetUnchanged() == 0 {
		return nil
	}
	return []string{count(counts.GetUnchanged(), "object") + " not found"}
}

// DescribeCounts writes "2 created, 1 unchanged".
func DescribeCounts(counts *berthv1.ChangeCounts) string {
	var parts []string
	for i, n := range []int32{counts.GetCreated(), counts.GetUpdated(), counts.GetDeleted(), counts.GetUnchanged()} {
		if n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", []string{"created", "updated", "deleted", "unchanged"}[i]))
		}
	}
	if parts == nil {
		return "no objects"
	}
	return strings.Join(parts, ", ")
}
