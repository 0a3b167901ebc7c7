package nodes

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

const (
	poolKey     = "karpenter.sh/nodepool"
	capacityKey = "karpenter.sh/capacity-type"
	familyKey   = "karpenter.kwok.sh/instance-family"
	cpuKey      = "karpenter.kwok.sh/instance-cpu"
	zoneKey     = corev1.LabelTopologyZone
	gpu         = "example.com/gpu"
)

var zones = []string{"zone-a", "zone-b", "zone-c"}

type object = map[string]any

// shortage is a cluster with NodePools, and pods that wait for nodes.
type shortage struct {
	*rand.Rand
	catalog []machine
	pools   []object
	nodes   []*corev1.Node
	daemons []*corev1.Pod
	pods    []*corev1.Pod
	weights map[string]int
	shows   map[string]bool
}

// machine is as kwok lists it.
type machine struct {
	Name             string              `json:"name"`
	Architecture     string              `json:"architecture"`
	OperatingSystems []string            `json:"operatingSystems"`
	Resources        corev1.ResourceList `json:"resources"`
	Offerings        []offering          `json:"offerings"`
}

type offering struct {
	Price        float64
	Requirements []corev1.NodeSelectorRequirement
}

func newShortage(seed uint64) *shortage {
	return &shortage{Rand: rand.New(rand.NewPCG(seed, 18)), weights: map[string]int{}, shows: map[string]bool{}}
}

func generate(seed uint64) *shortage {
	s := newShortage(seed)
	for _, family := range []string{"c", "m", "r", "a", "g"}[:2+s.IntN(4)] {
		for _, cpus := range []int{2, 4, 8, 16, 32} {
			if s.IntN(5) > 0 {
				s.addMachine(family, cpus, 10)
			}
		}
	}
	for i := range 1 + s.IntN(3) {
		s.addPool(fmt.Sprint("pool-", i))
	}
	for i := range s.IntN(3) {
		s.addDaemon(fmt.Sprint("daemon-", i))
	}
	for i := range s.IntN(3) {
		s.addFullNode(fmt.Sprint("old-", i))
	}
	for i := range 1 + s.IntN(5) {
		s.addApp(i)
	}
	return s
}

// sometimes says yes once in so many times, and notes that a feature is then exercised.
func (s *shortage) sometimes(n int, feature string) bool {
	yes := s.IntN(n) == 0
	s.shows[feature] = s.shows[feature] || yes
	return yes
}

func pick[T any](s *shortage, from ...T) T { return from[s.IntN(len(from))] }

func is(key string, operator corev1.NodeSelectorOperator, values ...string) corev1.NodeSelectorRequirement {
	return corev1.NodeSelectorRequirement{Key: key, Operator: operator, Values: values}
}

func quantity(format string, n int) resource.Quantity {
	return resource.MustParse(fmt.Sprintf(format, n))
}

// addMachine prices by size, give or take a fifth. One offering in so many is missing.
func (s *shortage) addMachine(family string, cpus, gaps int) {
	gibibytes := cpus * map[byte]int{'c': 2, 'm': 4, 'r': 8, 'a': 4, 'g': 4}[family[0]]
	m := machine{Name: fmt.Sprintf("%s-%dx", family, cpus), Architecture: "amd64", OperatingSystems: []string{"linux"}, Resources: corev1.ResourceList{
		"cpu": quantity("%d", cpus), "memory": quantity("%dGi", gibibytes), "pods": quantity("%d", min(8*cpus, 250)),
	}}
	price := (0.033*float64(cpus) + 0.0045*float64(gibibytes)) * (0.9 + 0.2*s.Float64())
	switch family[0] {
	case 'a':
		m.Architecture = "arm64"
	case 'g':
		m.Resources[gpu], price = quantity("%d", (cpus+7)/8), price+0.6*float64((cpus+7)/8)
	}
	for i, zone := range zones {
		for j, capacity := range []string{"on-demand", "spot"} {
			if i+j == 0 || s.IntN(gaps) > 0 {
				rate := []float64{1, 0.4}[j] * (0.95 + 0.1*s.Float64())
				m.Offerings = append(m.Offerings, offering{price * rate, []corev1.NodeSelectorRequirement{is(zoneKey, "In", zone), is(capacityKey, "In", capacity)}})
			}
		}
	}
	s.catalog = append(s.catalog, m)
}

func (s *shortage) addPool(name string) {
	var requirements []any
	require := func(n int, feature string, r any) {
		if s.sometimes(n, "pool: "+feature) {
			requirements = append(requirements, r)
		}
	}
	require(3, "capacity type", is(capacityKey, "In", pick(s, "spot", "on-demand")))
	require(5, "zones", pick(s, is(zoneKey, "In", zones[:2]...), is(zoneKey, "NotIn", zones[0]), is(zoneKey, "In", zones[2])))
	require(4, "architecture", is(corev1.LabelArchStable, "In", pick(s, "amd64", "amd64", "arm64")))
	require(5, "families", is(familyKey, pick[corev1.NodeSelectorOperator](s, "In", "NotIn"), "c", pick(s, "m", "g")))
	require(4, "bounds", is(cpuKey, pick[corev1.NodeSelectorOperator](s, "Gt", "Lt", "Gte", "Lte"), pick(s, "4", "8", "16")))
	require(5, "a label of choice", pick(s, is("team", "In", "red", "blue"), is("team", "Exists")))
	require(5, "minValues", object{"key": pick(s, corev1.LabelInstanceTypeStable, familyKey), "operator": "Exists", "minValues": 2 + s.IntN(2)})
	claim := object{"requirements": requirements, "nodeClassRef": object{"group": "karpenter.kwok.sh", "kind": "KWOKNodeClass", "name": "default"}}
	spec := object{"template": object{"metadata": object{"labels": object{"tier": pick(s, "gold", "tin")}}, "spec": claim}}
	if s.sometimes(4, "pool: taint") {
		claim["taints"] = []corev1.Taint{{Key: "reserved", Effect: pick(s, corev1.TaintEffectNoSchedule, corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule)}}
	}
	if s.sometimes(4, "pool: start-up taint") {
		claim["startupTaints"] = []corev1.Taint{{Key: "warming", Effect: corev1.TaintEffectNoSchedule}}
	}
	if s.sometimes(2, "pool: weight") {
		s.weights[name] = 10 * (1 + s.IntN(3))
		spec["weight"] = s.weights[name]
	}
	if s.sometimes(3, "pool: limit") {
		spec["limits"] = pick(s, object{"cpu": fmt.Sprint(8 << s.IntN(6))}, object{"memory": fmt.Sprint(32<<s.IntN(6), "Gi")})
	} else if s.weights[name] == 0 && s.sometimes(12, "pool: static") {
		spec["replicas"] = 0
	}
	s.pools = append(s.pools, object{"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": object{"name": name}, "spec": spec})
}

func newPod(name, app string, requests corev1.ResourceList) *corev1.Pod {
	return &corev1.Pod{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"},
		ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: "default", UID: types.UID(name), Labels: map[string]string{"app": app}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: app, Resources: corev1.ResourceRequirements{Requests: requests, Limits: requests}}}},
	}
}

func (s *shortage) addDaemon(name string) {
	pod := newPod(name, name, corev1.ResourceList{"cpu": quantity("%dm", 50*(1+s.IntN(8))), "memory": quantity("%dMi", 128<<s.IntN(4))})
	if s.IntN(2) == 0 {
		pod.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	}
	if s.sometimes(3, "daemon: selector") {
		pod.Spec.NodeSelector = pick(s, map[string]string{familyKey: "m"}, map[string]string{"tier": "gold"}, map[string]string{corev1.LabelArchStable: "amd64"})
	}
	// Karpenter overlooks the port of a daemon that only some of a claim's types get, and so plans for pods that cannot run.
	if len(s.daemons) == 0 && pod.Spec.NodeSelector == nil && s.sometimes(3, "daemon: host port") {
		pod.Spec.Containers[0].Ports = []corev1.ContainerPort{{ContainerPort: 9100, HostPort: 9100, Protocol: corev1.ProtocolTCP}}
	}
	s.daemons = append(s.daemons, pod)
}

// addFullNode adds one that counts against a limit, and for topology.
func (s *shortage) addFullNode(name string) {
	if len(s.catalog) == 0 {
		return
	}
	m, pool := pick(s, s.catalog...), pick(s, s.pools...)["metadata"].(object)["name"].(string)
	room := m.Resources.DeepCopy()
	cpu, memory := room["cpu"], room["memory"]
	cpu.Sub(resource.MustParse("100m"))
	memory.Sub(resource.MustParse("10Mi"))
	room["cpu"], room["memory"] = cpu, memory
	s.nodes = append(s.nodes, &corev1.Node{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Node"},
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{
			corev1.LabelHostname: name, corev1.LabelInstanceTypeStable: m.Name, corev1.LabelArchStable: m.Architecture, corev1.LabelOSStable: "linux",
			zoneKey: pick(s, zones...), capacityKey: "on-demand", poolKey: pool, "karpenter.sh/initialized": "true",
		}},
		Spec: corev1.NodeSpec{ProviderID: name}, Status: corev1.NodeStatus{Capacity: m.Resources, Allocatable: room},
	})
	pod := newPod("on-"+name, fmt.Sprint("app-", s.IntN(3)), corev1.ResourceList{"cpu": cpu})
	pod.Spec.NodeName, s.pods = name, append(s.pods, pod)
	s.shows["a node that exists"] = true
}

func (s *shortage) addApp(i int) {
	app := fmt.Sprint("app-", i)
	cpu := pick(s, 100, 250, 500, 500, 1000, 1500, 2000, 3000, 7000, 20000)
	pod := newPod("", app, corev1.ResourceList{"cpu": quantity("%dm", cpu), "memory": quantity("%dMi", cpu*(1+s.IntN(7)))})
	spec, main := &pod.Spec, &pod.Spec.Containers[0]
	if s.sometimes(10, "pod: device") {
		main.Resources.Requests[gpu] = quantity("%d", 1+s.IntN(2))
	}
	if s.sometimes(10, "pod: host port") {
		main.Ports = []corev1.ContainerPort{{ContainerPort: 80, HostPort: pick[int32](s, 80, 9100), Protocol: corev1.ProtocolTCP}}
	}
	if s.sometimes(2, "pod: toleration") {
		spec.Tolerations = []corev1.Toleration{{Key: "reserved", Operator: corev1.TolerationOpExists}}
	}
	if s.sometimes(3, "pod: selector") {
		choice := pick(s, [][2]string{{zoneKey, "zone-b"}, {capacityKey, "spot"}, {corev1.LabelArchStable, "arm64"}, {"tier", "gold"}, {"team", "blue"}, {poolKey, "pool-0"}, {familyKey, "m"}}...)
		spec.NodeSelector = map[string]string{choice[0]: choice[1]}
	}
	spec.Affinity = &corev1.Affinity{NodeAffinity: new(corev1.NodeAffinity), PodAffinity: new(corev1.PodAffinity), PodAntiAffinity: new(corev1.PodAntiAffinity)}
	term := corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{pick(s, is(cpuKey, "Gt", "4"), is(zoneKey, "NotIn", "zone-a"), is(familyKey, "In", "c", "r"))}}
	if s.sometimes(6, "pod: node affinity") {
		spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution = &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{term}}
	} else if s.sometimes(8, "pod: preferred nodes") {
		spec.Affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution = []corev1.PreferredSchedulingTerm{{Weight: 1, Preference: term}}
	}
	s.relate(spec, app, i)
	s.replicate(pod, 1+s.IntN(pick(s, 3, 8, 20)))
}

func selecting(app string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}}
}

func spreadOver(key, app string, when corev1.UnsatisfiableConstraintAction) []corev1.TopologySpreadConstraint {
	return []corev1.TopologySpreadConstraint{{MaxSkew: 1, TopologyKey: key, WhenUnsatisfiable: when, LabelSelector: selecting(app)}}
}

func (s *shortage) relate(spec *corev1.PodSpec, app string, i int) {
	own := corev1.PodAffinityTerm{TopologyKey: pick(s, corev1.LabelHostname, corev1.LabelHostname, zoneKey), LabelSelector: selecting(app)}
	switch {
	case s.sometimes(5, "pod: zone spread"):
		spec.TopologySpreadConstraints = spreadOver(zoneKey, app, pick(s, corev1.DoNotSchedule, corev1.DoNotSchedule, corev1.ScheduleAnyway))
	case s.sometimes(10, "pod: host spread"):
		spec.TopologySpreadConstraints = spreadOver(corev1.LabelHostname, app, corev1.DoNotSchedule)
	case s.sometimes(6, "pod: anti-affinity"):
		spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution = []corev1.PodAffinityTerm{own}
	case s.sometimes(10, "pod: preferred anti-affinity"):
		spec.Affinity.PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution = []corev1.WeightedPodAffinityTerm{{Weight: 1, PodAffinityTerm: own}}
	case len(s.nodes) == 0 && s.sometimes(5, "pod: affinity"): // Karpenter, unlike the scheduler, lets a pod be the first of its kind if those that run are out of its reach
		spec.Affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution = []corev1.PodAffinityTerm{{TopologyKey: zoneKey, LabelSelector: selecting(fmt.Sprint("app-", s.IntN(i+1)))}}
	}
}

// replicate names the pods in the order of their UIDs, by which Karpenter breaks ties.
func (s *shortage) replicate(pod *corev1.Pod, replicas int) {
	for range replicas {
		replica := pod.DeepCopy()
		replica.Name = fmt.Sprintf("pod-%05d", len(s.pods))
		replica.UID, s.pods = types.UID(replica.Name), append(s.pods, replica)
	}
}

// launch is 5,000 pods of 250 workloads over 400 types. One pod in five spreads over zones, and one in ten keeps off its kind's nodes.
func launch(seed uint64, capacities ...string) *shortage {
	s := newShortage(seed)
	for family := range 40 {
		for _, cpus := range []int{2, 4, 8, 12, 16, 24, 32, 48, 64, 96} {
			s.addMachine(fmt.Sprint([]string{"c", "m", "r", "a"}[family%4], "x", family), cpus, 20)
		}
	}
	s.pools = []object{{"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": object{"name": "general"}, "spec": object{"template": object{"spec": object{
		"requirements": []any{is(capacityKey, "In", capacities...)}, "nodeClassRef": object{"group": "karpenter.kwok.sh", "kind": "KWOKNodeClass", "name": "default"},
	}}}}}
	for i := range 3 {
		s.daemons = append(s.daemons, newPod(fmt.Sprint("daemon-", i), "daemon", corev1.ResourceList{"cpu": quantity("%dm", 100), "memory": quantity("%dMi", 128)}))
	}
	for i := range 250 {
		app, cpu := fmt.Sprint("app-", i), 100+s.IntN(pick(s, 400, 1000, 4000))
		pod := newPod("", app, corev1.ResourceList{"cpu": quantity("%dm", cpu), "memory": quantity("%dMi", cpu*(1+s.IntN(7)))})
		switch i % 10 {
		case 0, 1:
			pod.Spec.TopologySpreadConstraints = spreadOver(zoneKey, app, corev1.DoNotSchedule)
		case 2:
			terms := []corev1.PodAffinityTerm{{TopologyKey: corev1.LabelHostname, LabelSelector: selecting(app)}}
			pod.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: terms}}
		case 3:
			pod.Spec.NodeSelector = pick(s, map[string]string{corev1.LabelArchStable: "amd64"}, map[string]string{capacityKey: "on-demand"})
		}
		s.replicate(pod, 20)
	}
	return s
}

// waiting returns the pods that have no node, and inventory all else, as JSON.
func (s *shortage) waiting() []*corev1.Pod {
	return slices.DeleteFunc(slices.Clone(s.pods), func(pod *corev1.Pod) bool { return pod.Spec.NodeName != "" })
}

func (s *shortage) inventory() []byte {
	var sets []*appsv1.DaemonSet
	for _, pod := range s.daemons {
		template := corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: maps.Clone(pod.Labels)}, Spec: pod.Spec}
		sets = append(sets, &appsv1.DaemonSet{
			TypeMeta: metav1.TypeMeta{APIVersion: "apps/v1", Kind: "DaemonSet"}, ObjectMeta: metav1.ObjectMeta{Name: pod.Name, Namespace: "default"},
			Spec: appsv1.DaemonSetSpec{Selector: selecting(pod.Labels["app"]), Template: template},
		})
	}
	bound := slices.DeleteFunc(slices.Clone(s.pods), func(pod *corev1.Pod) bool { return pod.Spec.NodeName == "" })
	return slices.Concat(lines(s.pools), lines(s.nodes), lines(sets), lines(bound))
}

func lines[T any](objects []T) (text []byte) {
	for _, o := range objects {
		data, err := json.Marshal(o)
		if err != nil {
			panic(err)
		}
		text = append(append(text, data...), '\n')
	}
	return text
}
