package workload

import (
	"cmp"
	"reflect"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/operators"
	"github.com/berthproject/berth/engine/internal/verdict"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

// customKind returns the zero value unless a row gives the kind roles.
func customKind(k manifest.Kind) kind {
	row := operators.Current().Row(string(k))
	if row == nil || len(row.Roles) == 0 {
		return kind{}
	}
	traits := Traits{Named: row.Named, Ends: row.Ends, Frozen: row.Ends, Scales: row.Scale != "", Rolls: len(row.Updates) > 0}
	return kind{traits, func(o manifest.Object) Controller { return customIn(new(cluster.Snapshot), o.(*manifest.Custom)) }}
}

// custom is the controller of every kind that a row describes.
type custom struct {
	object *manifest.Custom
	row    *operators.Row
	s      *cluster.Snapshot // has what it refers to, and its live pods
	scope  operators.Scope
	roles  *[]*role // once they are read
}

func customIn(s *cluster.Snapshot, object *manifest.Custom) custom {
	c := custom{object: object, row: operators.Current().Row(string(manifest.KindOf(object))), s: s, scope: operators.Scope{Object: object.Object}, roles: new([]*role)}
	if key, refers := c.reference(); refers {
		if record := s.Record(key); record.Data != nil {
			c.scope.Ref, _ = asTree(s.Object(key)).(map[string]any)
		}
	}
	return c
}

// reference returns the key of the object that it takes its pods from, which has no kind
// if Berth does not keep it.
func (c custom) reference() (key manifest.Key, refers bool) {
	ref := c.row.Refers
	if ref == nil || c.scope.Text(ref.Name) == "" {
		return key, false
	}
	key, _ = manifest.NewKey(strings.TrimSuffix(c.scope.Text(ref.Kind)+"."+ref.Group, "."), c.object.GetNamespace(), c.scope.Text(ref.Name))
	return key, true
}

func (c custom) lacksReference() bool {
	_, refers := c.reference()
	return refers && c.scope.Ref == nil
}

func (c custom) read() (roles []*role, err error) {
	for i := range c.row.Roles {
		for _, scope := range c.scope.Each(c.row.Roles[i].Each) {
			if !scope.Holds(c.row.Roles[i].When) || c.lacksReference() {
				continue
			}
			r, fault := c.readRole(&c.row.Roles[i], scope)
			if err = cmp.Or(err, fault); fault == nil {
				roles = append(roles, r)
			}
		}
	}
	return roles, err
}

// all leaves out a role that cannot be read, which Gaps tells of.
func (c custom) all() []*role {
	if *c.roles == nil {
		*c.roles, _ = c.read()
	}
	return *c.roles
}

func (c custom) named(name string) *role {
	if i := slices.IndexFunc(c.all(), func(r *role) bool { return r.name == name }); i >= 0 {
		return c.all()[i]
	}
	return nil
}

// roleOf returns the first role that a pod has the labels of or, failing that, the last.
func (c custom) roleOf(labels map[string]string) *role {
	roles := c.all()
	if len(roles) == 0 {
		return &role{Role: new(operators.Role), of: c, labels: map[string]string{}, written: corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: make([]corev1.Container, 1)}}}
	}
	for _, r := range roles {
		matches := len(r.labels) > 0
		for key, value := range r.labels {
			matches = matches && labels[key] == value
		}
		if matches {
			return r
		}
	}
	return roles[len(roles)-1]
}

func (c custom) Sample() *corev1.Pod       { return c.roleOf(nil).Sample() }
func (c custom) Locate(path string) string { return c.roleOf(nil).Locate(path) }

func (c custom) Edit(do func(*corev1.PodSpec)) {
	for _, r := range c.all() {
		r.Edit(do)
	}
}

func (c custom) Replicas() (int32, bool) {
	count, _ := c.scope.Count(operators.Product(c.row.Scale + "|1")) // faults has seen to it
	return int32(count), c.row.Scale != ""
}

func (c custom) Scale(replicas int32) {
	c.scope.Find(c.row.Scale).At.Set(c.object.Object, int64(replicas))
	*c.roles = nil
}

func (custom) ReplacesPending() bool                   { return true }
func (custom) frozenField(manifest.Object) words.Plain { return "" }

// update returns nil if running pods keep their template.
func (c custom) update() *operators.Update {
	if i := slices.IndexFunc(c.row.Updates, func(u operators.Update) bool { return c.scope.Holds(u.When) }); i >= 0 {
		return &c.row.Updates[i]
	}
	return nil
}

// limits returns how many pods a role may have beyond those that it wants, and how many
// of those may be down. A limit that is a number counts units of scale.
func (c custom) limits(wanted int) (surge, unavailable int) {
	u := c.update()
	if u == nil || u.Switches {
		return wanted * oneIf(u != nil), 0
	}
	units, scales := c.Replicas()
	if !scales || units == 0 {
		units = int32(max(wanted, 1))
	}
	each := max(wanted/int(units), 1)
	surge, unavailable = each*Scaled(nil, c.scope.Text(u.Surge), int(units), true), each*Scaled(nil, c.scope.Text(u.Unavailable), int(units), false)
	return surge, max(unavailable, each*oneIf(surge == 0))
}

func (c custom) Surge() (extra, unavailable int) { return c.limits(c.roleOf(nil).count) }

func (c custom) Remedies() []Remedy {
	u := c.update()
	if _, refers := c.reference(); refers { // its template may be changing too, which a trial of it alone would miss
		return nil
	}
	if u == nil || c.scope.Find(u.Surge).At == nil || c.scope.Find(u.Unavailable).At == nil {
		return nil
	}
	return []Remedy{{oldPodFirst, func(o manifest.Object) {
		c.scope.Find(u.Surge).At.Set(o.(*manifest.Custom).Object, int64(0))
		c.scope.Find(u.Unavailable).At.Set(o.(*manifest.Custom).Object, int64(1))
	}}}
}

func (c custom) Gaps() (gaps []verdict.Gap) {
	key := manifest.KeyOf(c.object)
	add := func(text words.Text) {
		gaps = append(gaps, verdict.Gap{Kind: verdict.Operator, Text: text, Names: kindNames(key.Kind)})
	}
	if _, err := c.read(); err != nil {
		add(words.Say("the pods of %s, as %s", key, words.Quote(err.Error(), c.object)))
	}
	if c.lacksReference() {
		ref := c.row.Refers
		add(words.Say("the pods of %s, whose %s %s is not in the inventory", key, words.Name(c.scope.Text(ref.Kind)), words.Name(c.scope.Text(ref.Name))))
	}
	if slices.ContainsFunc(c.all(), func(r *role) bool { return r.Template == "" && r.count > 0 && r.model() == nil }) && !c.idle() {
		add(words.Say("what the operator adds to the pods of %s, which has no live pod to go by", key))
	}
	for _, value := range c.row.Unjudged {
		if found := c.scope.Find(value); found.Value != nil && !c.showsInLivePod(found) {
			add(words.Say("%s of %s", words.Plain(found.At.String()), key))
		}
	}
	return gaps
}

// showsInLivePod reports whether its pods are copies of one that was made with a field as it is.
func (c custom) showsInLivePod(field operators.Found) bool {
	live, stored := c.s.Observed().Object(manifest.KeyOf(c.object)).(*manifest.Custom)
	r := c.roleOf(nil)
	return stored && r.Template == "" && r.model() != nil && reflect.DeepEqual(field.At.Get(live.Object), field.Value)
}

// kindNames are those by which a kind is accepted.
func kindNames(k manifest.Kind) []words.Word {
	return []words.Word{words.Kind(k), words.Kind(manifest.Kind(k.Name()))}
}

func (c custom) faults() field.ErrorList {
	_, err := c.read()
	if u := c.update(); u != nil && !u.Switches {
		err = cmp.Or(err, checkText("the surge", c.scope.Text(u.Surge)), checkText("the unavailable", c.scope.Text(u.Unavailable)))
	}
	if c.row.Adjust != "" && adjustments[c.row.Adjust] == nil {
		err = words.Errorf("its row names an adjustment that Berth does not have")
	}
	if created := c.object.GetCreationTimestamp(); err == nil || !created.IsZero() { // a real cluster must always load
		return nil
	}
	return field.ErrorList{field.Invalid(field.NewPath("spec"), field.OmitValueType{}, err.Error())}
}

func (c custom) idle() bool { return c.scope.Any(c.row.Suspended) || c.scope.Any(c.row.Finished) }

// resume lifts a suspension.
func (c custom) resume() {
	for _, suspended := range c.row.Suspended {
		c.scope.Find(operators.Value(suspended)).At.Set(c.object.Object, nil)
	}
}

func (c custom) size() (pods int) {
	for _, r := range c.all() {
		pods += r.count
	}
	return pods
}

func (c custom) Differs(before manifest.Object) bool {
	live := customIn(c.s.Observed(), before.(*manifest.Custom))
	return slices.ContainsFunc(c.all(), func(r *role) bool {
		was := live.named(r.name)
		return was != nil && was.digest() != r.digest()
	})
}

// made goes by the images.
func (c custom) made(_ *cluster.Snapshot, pod *cluster.Pod) bool {
	r, live := c.roleOf(pod.Labels), pod.Object().Spec.Containers
	return r.at != nil && !slices.ContainsFunc(r.written.Spec.Containers, func(own corev1.Container) bool {
		return !slices.ContainsFunc(live, func(other corev1.Container) bool { return other.Name == own.Name && other.Image == own.Image })
	})
}

// podName returns what the names of a role's pods begin with.
func (r *role) podName() string { return strings.TrimSuffix(r.of.object.GetName()+"-"+r.name, "-") }

// gang returns nil unless some pods must start together, beside so many that run.
func (c custom) gang(running, lacking int) *Gang {
	g := c.row.Gang
	if g == nil || !c.scope.Holds(g.When) {
		return nil
	}
	least, _ := c.scope.Count(operators.Product(g.Least)) // a bad one counts as all
	if least = cmp.Or(least, running+lacking); least-running < 2 {
		return nil
	}
	return &Gang{Least: least - running}
}

func (c custom) lacking(e *expansion) (pods []Pod, err error) {
	c = customIn(e.s, c.object)
	if _, scales := c.Replicas(); scales && e.replicas != nil {
		c = customIn(e.s, c.object.DeepCopyObject().(*manifest.Custom))
		c.Scale(*e.replicas)
	}
	if c.idle() && e.replicas == nil && e.replaced == nil {
		e.noteIdle()
		return nil, nil
	}
	owners, running := Owners(e.s, manifest.KeyOf(c.object)), 0
	for _, r := range c.all() {
		if e.replaced != nil && r != c.roleOf(e.replaced.Labels) {
			continue
		}
		m := e.members(func(pod *cluster.Shape) bool {
			return slices.Contains(owners, pod.Owner()) && c.roleOf(pod.Labels) == r
		})
		wanted := r.wants(m.running + len(m.pending))
		if r == c.roleOf(nil) && c.row.Scale == "" {
			wanted = e.wanted(int32(wanted))
		}
		mould := r.mould()
		e.role = r
		made, err := e.fill(wanted, m, e.Edited || r.changed(), mould.Template)
		if err = cmp.Or(err, e.checkCopies(len(made)*oneIf(len(mould.claims) > 0), mould.Template.Size())); err != nil {
			return nil, err
		}
		for i := range made {
			if made[i].Template == mould.Template {
				made[i] = mould.make(made[i].Name, nil)
			}
		}
		pods, running = append(pods, made...), running+m.running
	}
	c.gang(running, len(pods)).enlist(pods)
	return pods, nil
}

// wants returns how many pods a role is to have, given how many it has.
func (r *role) wants(has int) int {
	if r.Elastic {
		return max(r.count, min(has, cmp.Or(r.most, has)))
	}
	return r.count
}

func (c custom) supply(e *expansion) (func(int) Pod, int, error) {
	c = customIn(e.s, c.object)
	if len(c.all()) == 0 {
		return nil, 0, words.Errorf("there is no telling which pods %s makes", manifest.KeyOf(c.object))
	}
	m := c.roleOf(nil).mould()
	return func(n int) Pod { return m.make(c.object.GetName()+"-"+strconv.Itoa(n), nil) }, 0, nil
}

// Counted says which of a workload's pods count as its replicas, unless all do.
func Counted(s *cluster.Snapshot, object manifest.Object) words.Text {
	if c, isCustom := In(s, object).(custom); isCustom && len(c.all()) > 1 {
		return words.Say("the replicas of %s are its %s pods", manifest.KeyOf(object), words.Name(c.roleOf(nil).name))
	}
	return words.Text{}
}

// TemplateOf returns that by which a workload makes a pod with some labels.
func TemplateOf(s *cluster.Snapshot, object manifest.Object, labels map[string]string) Template {
	c := In(s, object)
	if c, isCustom := c.(custom); isCustom {
		return c.roleOf(labels)
	}
	return c
}

// over keeps what a manifest leaves to the cluster: the scale, unless it gives one, and the status.
func (c custom) over(live *manifest.Custom) {
	if at := c.scope.Find(c.row.Scale).At; at.Get(c.object.Object) == nil {
		at.Set(c.object.Object, at.Get(live.Object))
	}
	operators.Path{"status"}.Set(c.object.Object, live.Object["status"])
}

// Dependants returns the workloads that take their pods' template from an object.
func Dependants(s *cluster.Snapshot, key manifest.Key) (objects []manifest.Object) {
	if !s.HasCustoms() {
		return nil
	}
	for _, row := range operators.Current().Rows {
		if row.Refers == nil || len(row.Updates) == 0 {
			continue
		}
		for object := range s.Customs(manifest.Kind(row.Qualified()), key.Namespace) {
			if ref, _ := (custom{object: object, row: row, scope: operators.Scope{Object: object.Object}}).reference(); ref == key {
				objects = append(objects, object)
			}
		}
	}
	return objects
}
