package supply

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/yaml"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/limit"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

// Catalog is instance types with their prices. Any number of questions may share it.
type Catalog struct {
	machines map[string]*machine
	// rough says that it has raw sizes alone: what pods can use is estimated, and devices are missing.
	rough bool
}

// machine is an instance type.
type machine struct {
	name                  string
	labels                map[string]string
	systems               []string
	capacity, allocatable cluster.Amounts
	offerings             []offering // nil if it is known only from nodes
	twin                  string     // a node of this type, if there is one
}

// offering is a place and a way to buy a machine.
type offering struct {
	labels map[string]string // the zone and the capacity type, at least
	price  float64           // for an hour
	priced bool
}

// ReadCatalog reads kwok's list of instance types, or Karpenter's metrics, from UTF-8.
func ReadCatalog(text []byte) (c *Catalog, err error) {
	if err := limit.CheckSize(len(text), limit.DocumentBytes, "the catalogue"); err != nil {
		return nil, err
	}
	if bytes.Contains(text, []byte(metricPrefix)) {
		c, err = readMetrics(text)
	} else {
		c, err = readKwok(text)
	}
	if err != nil {
		return nil, err
	}
	offerings := 0
	for _, name := range slices.Sorted(maps.Keys(c.machines)) {
		for _, o := range c.machines[name].offerings {
			if offerings++; !isPrice(o.price) {
				return nil, words.Errorf("%s has the price %g, not a number such as 0.34", name, o.price)
			}
		}
	}
	if len(c.machines) == 0 {
		return nil, words.Errorf("it has no instance type: give kwok's JSON list, or the text of Karpenter's /metrics")
	}
	return c, cmp.Or(limit.Check(len(c.machines), limit.Templates, "instance types"), limit.Check(offerings, limit.Offerings, "offerings"))
}

// isPrice keeps the sum of any plan finite.
func isPrice(price float64) bool { return price >= 0 && price <= 1e15 && !math.IsNaN(price) }

func (c *Catalog) machine(name string) *machine {
	if c == nil {
		return nil
	}
	return c.machines[name]
}

// priceOf returns that of a node with some labels, from another zone if its own is not listed.
func (c *Catalog) priceOf(labels map[string]string) (price float64, listed bool) {
	m := c.machine(labels[corev1.LabelInstanceTypeStable])
	for i := 0; m != nil && i < len(m.offerings); i++ {
		o := &m.offerings[i]
		if o.priced && o.labels[capacityTypeLabel] == capacityTypeOf(labels) && (!listed || o.labels[corev1.LabelTopologyZone] == labels[corev1.LabelTopologyZone]) {
			price, listed = o.price, true
		}
	}
	return price, listed
}

// kwokType is an item of the list that Karpenter's kwok provider reads.
type kwokType struct {
	Name, Architecture string
	OperatingSystems   []string
	Resources          json.RawMessage
	Offerings          []struct {
		Price        *float64
		Available    *bool
		Requirements []corev1.NodeSelectorRequirement
	}
}

func readKwok(text []byte) (*Catalog, error) {
	var types []kwokType
	decode := json.Unmarshal
	if !json.Valid(text) { // for comments, and an error with a line
		decode = func(text []byte, into any) error { return yaml.Unmarshal(text, into) }
	}
	if err := decode(text, &types); err != nil {
		return nil, words.Errorf("it is neither kwok's JSON list of instance types nor the text of Karpenter's /metrics: %w", err)
	}
	c := &Catalog{machines: map[string]*machine{}}
	for i, t := range types {
		m, err := t.machine()
		if err == nil && c.machines[t.Name] != nil {
			err = words.Errorf("it is listed twice")
		}
		if err != nil {
			return nil, words.Errorf("instance type %d (%q): %w", i+1, t.Name, err)
		}
		c.machines[t.Name] = m
	}
	return c, nil
}

func (t *kwokType) machine() (*machine, error) {
	capacity, err := manifest.Convert[corev1.ResourceList](t.Resources)
	if err != nil {
		return nil, words.Errorf("resources: %w", err)
	}
	if t.Name == "" || capacity.Cpu().Sign() <= 0 || capacity.Memory().Sign() <= 0 {
		return nil, words.Errorf("it needs a name, and resources with cpu and memory")
	}
	if _, stated := capacity[corev1.ResourcePods]; !stated {
		capacity[corev1.ResourcePods] = resource.MustParse("110")
	}
	m := &machine{name: t.Name, systems: t.OperatingSystems, capacity: cluster.AmountsOf(capacity), offerings: []offering{}}
	m.allocatable = less(m.capacity, 100, 10<<20) // as that provider reserves
	m.labels = awsLabels(t.Name, m.capacity)
	family, _, divided := strings.Cut(strings.ReplaceAll(t.Name, "-", "."), ".")
	if !divided {
		family = t.Name[:1]
	}
	maps.Copy(m.labels, map[string]string{
		corev1.LabelInstanceTypeStable:      t.Name,
		corev1.LabelArchStable:              cmp.Or(t.Architecture, m.labels[corev1.LabelArchStable], "amd64"),
		"karpenter.kwok.sh/instance-family": family,
		"karpenter.kwok.sh/instance-size":   cmp.Or(m.labels[awsPrefix+"size"], capacity.Cpu().String()),
		"karpenter.kwok.sh/instance-cpu":    capacity.Cpu().String(),
		"karpenter.kwok.sh/instance-memory": capacity.Memory().String(),
	})
	for _, o := range t.Offerings {
		if o.Available != nil && !*o.Available {
			continue
		}
		places := []map[string]string{{capacityTypeLabel: onDemand}}
		for _, r := range o.Requirements {
			if r.Operator != corev1.NodeSelectorOpIn || len(r.Values) == 0 || len(places)*len(r.Values) > mostVariants {
				return nil, words.Errorf("an offering's requirement on %q must list a few values with In", r.Key)
			}
			places = vary(places, canonical(r.Key), r.Values)
		}
		for _, labels := range places {
			m.offerings = append(m.offerings, offering{labels, *cmp.Or(o.Price, new(0.0)), o.Price != nil})
		}
	}
	return m, nil
}

// vary returns each set of labels with each of some values.
func vary(sets []map[string]string, key string, values []string) (varied []map[string]string) {
	for _, set := range sets {
		for _, value := range values {
			labels := maps.Clone(set)
			labels[key] = value
			varied = append(varied, labels)
		}
	}
	return varied
}

// less returns what is left of a capacity for pods.
func less(capacity cluster.Amounts, cpuMillis, memoryBytes int64) cluster.Amounts {
	left := slices.Clone(capacity)
	for i, amount := range left {
		left[i].Value = max(amount.Value-map[corev1.ResourceName]int64{corev1.ResourceCPU: cpuMillis, corev1.ResourceMemory: memoryBytes}[amount.Name], 0)
	}
	return left
}
