// Package devices is dynamic resource allocation: which claims a pod has, on which nodes
// they can be met, and by which devices.
//
// Kubernetes' own allocator has the last word, and is slow. So selectors are evaluated once for
// devices that they cannot tell apart, most nodes are settled by counting or by a short walk
// over bits, and the rest share the allocator's answers with the nodes that are like them.
package devices

import (
	"context"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/dynamic-resource-allocation/cel"
	"k8s.io/dynamic-resource-allocation/resourceclaim"
	"k8s.io/utils/ptr"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/limit"
	"github.com/berthproject/berth/engine/internal/versions"
)

// Judge holds what the searches for one pod share: selectors' answers, and the work that
// is left to spend. It belongs to one goroutine.
type Judge struct {
	s *cluster.Snapshot
	// selects returns the nodes that a selector matches: all, for nil.
	selects func(*corev1.NodeSelector) cluster.NodeSet
	rules   []*resourcev1.DeviceTaintRule
	tests   map[string]*test // by expression
	key     []byte

	// extended says that the cluster's version has versions.DeviceExtensions.
	extended bool

	costLeft, searchLeft int
}

// NewJudge starts on a snapshot, or on a fork's view for as long as its DeviceEpoch lasts.
func NewJudge(s *cluster.Snapshot, selects func(*corev1.NodeSelector) cluster.NodeSet) *Judge {
	j := &Judge{s: s, selects: selects, tests: map[string]*test{}, extended: s.Version().Has(versions.DeviceExtensions)}
	if s.Version().Has(versions.DeviceTaintRules) {
		j.rules = slices.Collect(cluster.List[*resourcev1.DeviceTaintRule](s, ""))
	}
	j.Renew()
	return j
}

// Renew gives the judge the limits of a new decision.
func (j *Judge) Renew() { j.costLeft, j.searchLeft = limit.SelectorCost, limit.Search }

// outcome is what a selector makes of a device.
type outcome int8

const (
	passes outcome = iota
	fails
	breaks // it cannot be evaluated
	tooDear
)

// test is a selector with its answers so far, by what it reads of a device.
type test struct {
	*selector
	answers map[string]testAnswer
}

type testAnswer struct {
	outcome
	cost int
}

// costPerByte is what compiling is charged, whether or not it has been done before.
const costPerByte = 50

func (j *Judge) testOf(expression string) *test {
	if j.tests[expression] == nil {
		s := &selector{terms: func() []string { return []string{expression} }} // with no program, it is too dear
		if j.costLeft -= costPerByte * len(expression); j.costLeft > 0 && j.s.Afford(0) == nil {
			s = selectorOf(expression)
		}
		j.tests[expression] = &test{s, map[string]testAnswer{}}
	}
	return j.tests[expression]
}

func (j *Judge) testsOf(selectors []resourcev1.DeviceSelector) (tests []*test) {
	for _, s := range selectors {
		tests = append(tests, j.testOf(ptr.Deref(s.CEL, resourcev1.CELDeviceSelector{}).Expression))
	}
	return tests
}

// run applies tests until one does not pass. The cost is that of evaluating them afresh.
func (j *Judge) run(tests []*test, driver string, d *resourcev1.Device) (all testAnswer) {
	for _, t := range tests {
		j.key = t.appendReadings(j.key[:0], driver, d)
		answer, known := t.answers[string(j.key)]
		if !known {
			answer = j.evaluate(t, driver, d)
			t.answers[string(j.key)] = answer
		}
		if all = (testAnswer{answer.outcome, all.cost + answer.cost}); all.outcome != passes {
			break
		}
	}
	return all
}

func (j *Judge) evaluate(t *test, driver string, d *resourcev1.Device) (answer testAnswer) {
	if t.Error != nil {
		return testAnswer{outcome: breaks}
	}
	if t.Program == nil || j.costLeft <= 0 || j.s.Afford(0) != nil {
		return testAnswer{outcome: tooDear}
	}
	device := cel.Device{Driver: driver, AllowMultipleAllocations: d.AllowMultipleAllocations, Attributes: d.Attributes, Capacity: d.Capacity}
	matches, details, err := t.DeviceMatches(context.Background(), device)
	if cost := details.ActualCost(); cost != nil {
		answer.cost = int(*cost)
	}
	j.costLeft -= answer.cost
	switch {
	case answer.cost >= resourcev1.CELSelectorExpressionMaxCost:
		answer.outcome = tooDear
	case err != nil:
		answer.outcome = breaks
	case !matches:
		answer.outcome = fails
	}
	return answer
}

// appendReadings appends all that the selector can learn of a device.
func (s *selector) appendReadings(key []byte, driver string, d *resourcev1.Device) []byte {
	key = strconv.AppendBool(append(key, driver...), ptr.Deref(d.AllowMultipleAllocations, false))
	var room [8]resourcev1.QualifiedName
	for _, name := range namesRead(s, d.Attributes, room[:0]) {
		key = appendValue(append(append(key, ' '), name...), d.Attributes[name])
	}
	for _, name := range namesRead(s, d.Capacity, room[:0]) {
		value := d.Capacity[name].Value
		key = append(append(append(append(key, ' '), name...), '='), value.String()...)
	}
	return key
}

// namesRead appends in order the names that a selector reads.
func namesRead[V any](s *selector, of map[resourcev1.QualifiedName]V, names []resourcev1.QualifiedName) []resourcev1.QualifiedName {
	if !s.readsAll && len(s.reads) == 0 {
		return names
	}
	for name := range of {
		if s.readsAll || slices.Contains(s.reads, string(name[strings.IndexByte(string(name), '/')+1:])) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// appendValue appends an attribute's type and value.
func appendValue(key []byte, a resourcev1.DeviceAttribute) []byte {
	text := func(mark byte, value string) []byte {
		return append(append(strconv.AppendInt(append(key, 0, mark), int64(len(value)), 10), ':'), value...)
	}
	switch {
	case a.IntValue != nil:
		return strconv.AppendInt(append(key, 0, 'i'), *a.IntValue, 10)
	case a.BoolValue != nil:
		return strconv.AppendBool(append(key, 0, 'b'), *a.BoolValue)
	case a.StringValue != nil:
		return text('s', *a.StringValue)
	case a.VersionValue != nil:
		return text('v', *a.VersionValue)
	}
	return text('l', a.String())
}

// attributeOf looks up an attribute by its full name. A driver may leave out its own domain.
func attributeOf(driver string, d *resourcev1.Device, name resourcev1.FullyQualifiedName) (resourcev1.DeviceAttribute, bool) {
	value, has := d.Attributes[resourcev1.QualifiedName(name)]
	if domain, id, _ := strings.Cut(string(name), "/"); !has && domain == driver {
		value, has = d.Attributes[resourcev1.QualifiedName(id)]
	}
	return value, has
}

// ruled returns a slice with the taints that DeviceTaintRules add, or the slice itself if none does.
func (j *Judge) ruled(slice *resourcev1.ResourceSlice) *resourcev1.ResourceSlice {
	ruled := slice
	is := func(wanted *string, have string) bool { return wanted == nil || *wanted == have }
	for _, rule := range j.rules {
		on := rule.Spec.DeviceSelector
		if on == nil || !is(on.Driver, slice.Spec.Driver) || !is(on.Pool, slice.Spec.Pool.Name) {
			continue
		}
		if ruled == slice {
			ruled = new(*slice)
			ruled.Spec.Devices = slices.Clone(slice.Spec.Devices)
		}
		for i := range ruled.Spec.Devices {
			if d := &ruled.Spec.Devices[i]; is(on.Device, d.Name) {
				d.Taints = append(slices.Clip(d.Taints), rule.Spec.Taint)
			}
		}
	}
	return ruled
}

// untolerated returns a taint that keeps a request off a device, or nil.
func (j *Judge) untolerated(d *resourcev1.Device, tolerations []resourcev1.DeviceToleration) *resourcev1.DeviceTaint {
	for i := 0; j.extended && i < len(d.Taints); i++ {
		taint := &d.Taints[i]
		if (taint.Effect == resourcev1.DeviceTaintEffectNoSchedule || taint.Effect == resourcev1.DeviceTaintEffectNoExecute) &&
			!slices.ContainsFunc(tolerations, func(t resourcev1.DeviceToleration) bool { return resourceclaim.ToleratesTaint(t, *taint) }) {
			return taint
		}
	}
	return nil
}
