package fixes

import (
	"bytes"
	"slices"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/evidence"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// draft is edits that may be a fix, in the order to make them.
type draft []*edit

// distinct leaves out each edit to the pod that a later one of its sort overrides.
func (d draft) distinct() (edits draft) {
	for i, e := range d {
		if !slices.ContainsFunc(d[i+1:], func(later *edit) bool { return later.about == e.about && (e.spec != nil || e.Kind == RaiseQuota) }) {
			edits = append(edits, e)
		}
	}
	return edits
}

// includes reports whether d has an edit of every sort that other has.
func (d draft) includes(other draft) bool {
	return !slices.ContainsFunc(other, func(e *edit) bool {
		return !slices.ContainsFunc(d, func(own *edit) bool { return own.about == e.about })
	})
}

// recreates reports whether a target must be created again to take the draft.
func (d draft) recreates(target manifest.Object) bool {
	kind := manifest.KindOf(target)
	return workload.TraitsOf(kind).Frozen || kind == manifest.Pod && slices.ContainsFunc(d, func(e *edit) bool { return e.spec != nil && e.about != gates })
}

// editedCopy returns nil if the draft leaves the workload alone. It is not
// effective if an edit finds nothing to change, as when admission added the value.
func (d draft) editedCopy(p *Problem) (edited manifest.Object, effective bool) {
	target := p.Target
	var before []byte
	for _, e := range d {
		if e.spec == nil && e.object == nil {
			continue
		}
		if edited == nil {
			edited, before = target.DeepCopyObject().(manifest.Object), manifest.Encode(target).Data
		}
		if e.object != nil {
			e.object(edited)
		}
		if e.spec != nil {
			workload.TemplateOf(p.Base, edited, p.Labels).Edit(e.spec)
		}
		after := manifest.Encode(edited).Data
		if bytes.Equal(before, after) {
			return nil, false
		}
		before = after
	}
	return edited, true
}

// patch returns the JSON patch from a target to its edited copy.
func (d draft) patch(target, edited manifest.Object) string {
	if slices.ContainsFunc(d, func(e *edit) bool { return e.object != nil }) {
		return PatchBetween(target, edited).JSON
	}
	return patchBetween(target, edited)
}

func (d draft) ceilings() (all []evidence.Ceiling) {
	for _, e := range d {
		all = append(all, e.ceilings...)
	}
	return all
}

func (d draft) records(base *cluster.Snapshot) (records []manifest.Record) {
	objects := map[manifest.Key]manifest.Object{}
	for _, e := range d {
		for _, c := range e.changes {
			object, seen := objects[c.key]
			if !seen {
				object, records = base.Object(c.key), append(records, manifest.Record{Key: c.key})
			}
			objects[c.key] = c.apply(object)
		}
	}
	for i, record := range records {
		if object := objects[record.Key]; object != nil {
			records[i] = manifest.Encode(object)
		}
	}
	return withClaims(base, records)
}
