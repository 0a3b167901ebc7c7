package supply

import (
	"bytes"
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/words"
)

const (
	metricPrefix = "karpenter_cloudprovider_instance_type_"
	awsPrefix    = "karpenter.k8s.aws/instance-"
)

// readMetrics reads what Karpenter's AWS provider exports.
func readMetrics(text []byte) (*Catalog, error) {
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(append(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), '\n')))
	if err != nil {
		return nil, err
	}
	type series struct{ name, zone, capacityType string }
	read := func(metric string) map[series]float64 {
		values := map[series]float64{}
		for _, m := range families[metricPrefix+metric].GetMetric() {
			labels := map[string]string{}
			for _, label := range m.GetLabel() {
				labels[label.GetName()] = label.GetValue()
			}
			values[series{labels["instance_type"], labels["zone"], labels["capacity_type"]}] = m.GetGauge().GetValue() + m.GetUntyped().GetValue()
		}
		return values
	}
	cores, memory, prices, available := read("cpu_cores"), read("memory_bytes"), read("offering_price_estimate"), read("offering_available")
	c := &Catalog{machines: map[string]*machine{}, rough: true}
	for _, s := range slices.SortedFunc(maps.Keys(prices), func(a, b series) int {
		return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.zone, b.zone), cmp.Compare(a.capacityType, b.capacityType))
	}) {
		if size := (series{name: s.name}); c.machines[s.name] == nil {
			if !(cores[size] > 0 && cores[size] < 1e6 && memory[size] > 0 && memory[size] < 1e18) {
				return nil, words.Errorf("%q has a price, and no size in "+metricPrefix+"cpu_cores and memory_bytes", s.name)
			}
			c.machines[s.name] = awsMachine(s.name, int64(cores[size]*1000), int64(memory[size]))
		}
		if sold, stated := available[s]; sold > 0 || !stated {
			labels := map[string]string{corev1.LabelTopologyZone: s.zone, capacityTypeLabel: cmp.Or(s.capacityType, onDemand)}
			c.machines[s.name].offerings = append(c.machines[s.name].offerings, offering{labels, prices[s], true})
		}
	}
	return c, nil
}

// awsMachine works out what a node reports from its raw size, with the provider's defaults.
func awsMachine(name string, cpuMillis, memoryBytes int64) *machine {
	const mebi, gibi = 1 << 20, 1 << 30
	raw := cluster.Amounts{{Name: corev1.ResourceCPU, Value: cpuMillis}, {Name: corev1.ResourceMemory, Value: memoryBytes, Binary: true}}
	m := &machine{name: name, labels: awsLabels(name, raw), offerings: []offering{}}
	m.labels[corev1.LabelInstanceTypeStable], m.labels[corev1.LabelArchStable] = name, cmp.Or(m.labels[corev1.LabelArchStable], "amd64")
	mebibytes := memoryBytes / mebi
	if m.labels[corev1.LabelArchStable] == "arm64" {
		mebibytes -= 64
	}
	mebibytes -= (mebibytes*75 + 999) / 1000 // the hypervisor's share
	pods := awsPods(m.labels[awsPrefix+"size"], cpuMillis)
	storage := cluster.Amount{Name: corev1.ResourceEphemeralStorage, Value: 20 * gibi, Binary: true}
	m.capacity = cluster.Amounts{raw[0], raw[1].With(mebibytes * mebi), storage, {Name: corev1.ResourcePods, Value: pods}}
	// In hundredths of a percent of the first core, the second, the next two and the rest.
	reserved := (600*min(cpuMillis, 1000) + 100*min(max(cpuMillis-1000, 0), 1000) + 50*min(max(cpuMillis-2000, 0), 2000) + 25*max(cpuMillis-4000, 0)) / 10000
	m.allocatable = less(m.capacity, reserved, (11*pods+255+100)*mebi)
	m.allocatable[2].Value = 17 * gibi
	return m
}

// awsPods is how many pods the network interfaces of most families allow at each size.
func awsPods(size string, cpuMillis int64) int64 {
	switch {
	case size == "nano" || size == "micro":
		return 4
	case size == "small" || size == "medium" || cpuMillis < 2000:
		return 8
	case cpuMillis < 4000:
		return 29
	case cpuMillis < 16000:
		return 58
	case cpuMillis < 64000:
		return 234
	}
	return 737
}

// awsName matches such as m7gd.2xlarge: a category, a generation, some traits and a size.
var awsName = regexp.MustCompile(`^(([a-z]+)(\d+)([a-z0-9-]*))\.(nano|micro|small|medium|\d*x?large|metal[a-z0-9-]*)$`)

// awsLabels returns those that follow from a name, if it is one of AWS's.
func awsLabels(name string, capacity cluster.Amounts) map[string]string {
	parts := awsName.FindStringSubmatch(name)
	if parts == nil {
		return map[string]string{}
	}
	arch := "amd64"
	if strings.HasPrefix(parts[4], "g") || parts[1] == "a1" {
		arch = "arm64"
	}
	return map[string]string{
		corev1.LabelArchStable: arch, awsPrefix + "family": parts[1], awsPrefix + "category": parts[2], awsPrefix + "generation": parts[3], awsPrefix + "size": parts[5],
		awsPrefix + "cpu":    strconv.FormatInt(capacity.Of(corev1.ResourceCPU)/1000, 10),
		awsPrefix + "memory": strconv.FormatInt(capacity.Of(corev1.ResourceMemory)>>20, 10),
	}
}
