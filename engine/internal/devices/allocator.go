package devices

import (
	"context"
	"encoding/binary"
	"errors"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/dynamic-resource-allocation/structured"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/limit"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

var errTooLong = words.Errorf("the search for devices is over its limit")

// recall returns the allocator's answer for the stands, which it asks for unless a node like
// this one has been judged.
func (d *Demand) recall(n cluster.NodeID) Answer {
	signature := d.signature(n)
	answer, known := d.answers[signature]
	if known {
		return answer
	}
	results, err := d.ask(n, d.claims)
	switch {
	case errors.Is(err, errTooLong):
		if answer.Doubtful = true; slices.ContainsFunc(d.Requests, d.matchesNothing) {
			answer.Fate = Unmet
		}
	case errors.Is(err, structured.ErrFailedAllocationOnNode):
		answer.Fate = InvalidPool
	case err != nil:
		answer.Fate = Fault
	case len(results) < len(d.claims):
		answer.Fate = Unmet
	}
	for i := range results {
		answer.Score += Score(d.claims[i], &results[i])
	}
	if d.answers == nil {
		d.answers = map[string]Answer{}
	}
	d.answers[signature] = answer
	return answer
}

// matchesNothing reports whether the stands have no device for a request. The allocator
// finds that out anew for each way of meeting the requests before it.
func (d *Demand) matchesNothing(r Request) bool {
	return !slices.ContainsFunc(d.stands, func(st stand) bool {
		return st.tooDear || slices.ContainsFunc(r.Options, func(o *Option) bool { return !st.usable[o.id].Empty() })
	})
}

// signature is equal for two nodes only if the allocator would treat their stands alike.
func (d *Demand) signature(n cluster.NodeID) string {
	var key []byte
	number := func(numbers ...uint64) {
		for _, n := range numbers {
			key = binary.AppendUvarint(key, n)
		}
	}
	for i, st := range d.stands {
		if st.Pool == cluster.Irregular || st.Spec.PerDeviceNodeSelection != nil {
			key = append(append(key, 'n'), d.s.Node(n).Name...)
		}
		if i == 0 || !cluster.SamePool(st.ResourceSlice, d.stands[i-1].ResourceSlice) {
			key = append(key, 0, 'p')
		}
		if key = append(key, 0, 's'); st.roams {
			key = append(key, st.Name...)
		}
		number(0, uint64(st.id), st.Taken[0], st.Taken[1], st.Shared[0], st.Shared[1])
		for left := st.Shared; !left.Empty(); left.Set(left.First(), false) {
			consumed := d.Consumed(st.ResourceSlice, st.Spec.Devices[left.First()].Name)
			for _, name := range slices.Sorted(maps.Keys(consumed)) {
				key = append(append(append(key, name...), '='), consumed[name].String()...)
			}
			number(0)
		}
	}
	return string(key)
}

// Consumed adds up the shares of a device.
func (j *Judge) Consumed(slice *resourcev1.ResourceSlice, device string) structured.ConsumedCapacity {
	total, counted := structured.ConsumedCapacity{}, map[[3]string]bool{}
	for _, use := range j.s.UsesOf(slice.Spec.Driver, slice.Spec.Pool.Name, device) {
		if use.ShareID == nil {
			continue
		}
		// Each hold for a pod of a shared claim has a copy of it.
		if share := [...]string{use.Claim.Namespace, use.Claim.Name, string(*use.ShareID)}; !counted[share] {
			counted[share] = true
			total.Add(structured.NewDeviceConsumedCapacity(structured.DeviceID{}, use.ConsumedCapacity).ConsumedCapacity)
		}
	}
	return total
}

// Fault returns the allocator's error on a node whose fate that is, about claims like the demand's.
func (d *Demand) Fault(n cluster.NodeID, claims []*resourcev1.ResourceClaim) error {
	d.gather(n)
	d.Renew()
	_, err := d.ask(n, claims)
	return err
}

// ordinarySearch is what each node may take beyond the limit for all, so that no cluster is too large.
const ordinarySearch = 20_000

// ask runs Kubernetes' allocator on the pools of the stands.
func (d *Demand) ask(n cluster.NodeID, claims []*resourcev1.ResourceClaim) ([]resourcev1.AllocationResult, error) {
	allowed := min(max(d.searchLeft, 0)+ordinarySearch, limit.NodeSearch)
	search := &countdown{Context: context.Background(), left: allowed, step: 1}
	for _, st := range d.stands {
		if st.tooDear {
			return nil, errTooLong
		}
		search.step, search.left = search.step+len(st.Spec.Devices), search.left-st.cost
	}
	if search.left <= 0 || d.s.Afford(0) != nil {
		return nil, errTooLong
	}
	defer func() { d.searchLeft -= max(allowed-search.left-ordinarySearch, 0) }()

	var pools []*resourcev1.ResourceSlice
	for i, st := range d.stands {
		if i == 0 || !cluster.SamePool(st.ResourceSlice, d.stands[i-1].ResourceSlice) {
			pools = append(pools, words.Each(d.s.Pool(st.Spec.Driver, st.Spec.Pool.Name), d.ruled)...)
		}
	}
	features := structured.Features{
		AdminAccess: true, PrioritizedList: true,
		PartitionableDevices: d.extended, DeviceTaints: d.extended, DeviceBindingAndStatus: d.extended, ConsumableCapacity: d.extended,
	}
	allocator, err := structured.NewAllocator(search, features, d.allocated(pools), classes{d.s}, pools, programs())
	if err != nil {
		return nil, err
	}
	node := d.s.Node(n)
	results, err := allocator.Allocate(search, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node.Name, Labels: node.Labels}}, claims)
	for _, result := range results {
		for i := range result.Devices.Results {
			if share := &result.Devices.Results[i].ShareID; *share != nil { // the allocator's is random
				*share = new(types.UID(strconv.Itoa(i)))
			}
		}
	}
	return results, err
}

// allocated tells the allocator which devices of some slices are in use.
func (j *Judge) allocated(pools []*resourcev1.ResourceSlice) structured.AllocatedState {
	state := structured.AllocatedState{
		AllocatedDevices: sets.New[structured.DeviceID](), AllocatedSharedDeviceIDs: sets.New[structured.SharedDeviceID](),
		AggregatedCapacity: structured.NewConsumedCapacityCollection(),
	}
	for _, slice := range pools {
		for i := range slice.Spec.Devices {
			driver, pool, name := slice.Spec.Driver, slice.Spec.Pool.Name, slice.Spec.Devices[i].Name
			for _, use := range j.s.UsesOf(driver, pool, name) {
				id := structured.MakeDeviceID(driver, pool, name)
				if use.ShareID == nil || !j.extended {
					state.AllocatedDevices.Insert(id)
					continue
				}
				state.AllocatedSharedDeviceIDs.Insert(structured.MakeSharedDeviceID(id, use.ShareID))
				if use.ConsumedCapacity != nil && state.AggregatedCapacity[id] == nil {
					state.AggregatedCapacity[id] = j.Consumed(slice, name)
				}
			}
		}
	}
	return state
}

// countdown ends a search by the work done, where kube-scheduler goes by the clock. The
// allocator asks for Err before each pass over the devices.
type countdown struct {
	context.Context
	left, step int
}

func (c *countdown) Err() error {
	if c.left -= c.step; c.left < 0 {
		return errTooLong
	}
	return nil
}

type classes struct{ s *cluster.Snapshot }

func (c classes) List() ([]*resourcev1.DeviceClass, error) {
	return slices.Collect(cluster.List[*resourcev1.DeviceClass](c.s, "")), nil
}

func (c classes) Get(name string) (*resourcev1.DeviceClass, error) {
	if class := cluster.Get[*resourcev1.DeviceClass](c.s, "", name); class != nil {
		return class, nil
	}
	return nil, cluster.NotFound(manifest.Key{Kind: "DeviceClass", Name: name})
}
