package workload

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/engine/internal/operators"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

// adjustments are the arithmetic that some operators do, which a row cannot say.
var adjustments = map[string]func(*role) error{
	"cloudnativepg": adjustCloudNativePG, "kubevirt": adjustKubeVirt, "ray": adjustRay, "spark": adjustSpark,
}

const mebibyte = 1 << 20

// quantity returns zero for a value that is not set.
func (r *role) quantity(value operators.Value) (resource.Quantity, error) {
	q, err := manifest.Convert[resource.Quantity](cmp.Or(r.scope.Text(value), "0"))
	if err != nil {
		return q, fmt.Errorf("%s%w", r.scope.Find(value).At, err)
	}
	return q, nil
}

// demand makes an amount both the request and the limit of the main container.
func (r *role) demand(name corev1.ResourceName, amount resource.Quantity, limited bool) {
	set := func(list *corev1.ResourceList) {
		if *list == nil {
			*list = corev1.ResourceList{}
		}
		(*list)[name] = amount
	}
	resources := &r.main(&r.written.Spec).Resources
	set(&resources.Requests)
	if limited {
		set(&resources.Limits)
	}
}

// adjustRay adds the autoscaler that runs beside the head.
func adjustRay(r *role) error {
	if r.name != "head" || !r.scope.Holds("spec.enableInTreeAutoscaling|spec.rayClusterSpec.enableInTreeAutoscaling") {
		return nil
	}
	found := r.scope.Find("spec.autoscalerOptions.resources|spec.rayClusterSpec.autoscalerOptions.resources")
	resources, err := manifest.Convert[corev1.ResourceRequirements](found.Value)
	if found.Value == nil {
		resources.Limits = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("500m"), corev1.ResourceMemory: resource.MustParse("512Mi")}
	}
	r.written.Spec.Containers = withContainers(r.written.Spec.Containers, []corev1.Container{{Name: "autoscaler", Resources: resources}})
	return err
}

// adjustCloudNativePG keeps the instances apart.
func adjustCloudNativePG(r *role) error {
	if r.scope.Holds("spec.affinity.enablePodAntiAffinity=false") {
		return nil
	}
	term := corev1.PodAffinityTerm{
		TopologyKey:   r.scope.Text("spec.affinity.topologyKey|" + corev1.LabelHostname),
		LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{r.of.row.Label: r.of.object.GetName(), "cnpg.io/podRole": "instance"}},
	}
	apart := &corev1.PodAntiAffinity{PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{{Weight: 100, PodAffinityTerm: term}}}
	if r.scope.Holds("spec.affinity.podAntiAffinityType=required") {
		apart = &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{term}}
	}
	r.written.Spec.Affinity = cmp.Or(r.written.Spec.Affinity, new(corev1.Affinity))
	r.written.Spec.Affinity.PodAntiAffinity = apart
	return nil
}

// adjustSpark turns cores and heap into requests.
func adjustSpark(r *role) error {
	own := func(field string) operators.Value {
		return operators.Value("spec." + r.name + "." + field + "|spec.sparkConf[spark." + r.name + "." + field + "]")
	}
	cpu, cpuErr := r.quantity(own("coreRequest") + "|" + own("cores") + "|1")
	heap, heapErr := r.javaSize(own("memory") + "|1g")
	overhead, overheadErr := r.javaSize(own("memoryOverhead") + "|0")
	gpus, gpuErr := r.quantity(own("gpu.quantity"))
	usual := "0.1"
	if r.scope.Holds("spec.type=Python") || r.scope.Holds("spec.type=R") {
		usual = "0.4"
	}
	factor, factorErr := strconv.ParseFloat(r.scope.Text("spec.memoryOverheadFactor|"+operators.Value(usual)), 32)
	if err := cmp.Or(cpuErr, heapErr, overheadErr, gpuErr, factorErr); err != nil {
		return err
	}
	overhead = cmp.Or(overhead, max(int64(min(factor, 100)*float64(heap)), 384))
	r.demand(corev1.ResourceCPU, cpu, false)
	r.demand(corev1.ResourceMemory, *resource.NewQuantity((heap+overhead)*mebibyte, resource.BinarySI), true)
	if !gpus.IsZero() {
		r.demand(corev1.ResourceName(r.scope.Text(own("gpu.name"))), gpus, true)
	}
	return nil
}

var javaSize = regexp.MustCompile(`^(\d{1,7})([mg]?)b?$`)

// javaSize returns mebibytes, which is also the unit of a bare number.
func (r *role) javaSize(value operators.Value) (int64, error) {
	text := r.scope.Text(value)
	match := javaSize.FindStringSubmatch(strings.ToLower(text))
	if match == nil {
		return 0, words.Errorf("%s: %.60q is not a size such as 512m or 4g", words.Plain(r.scope.Find(value).At.String()), words.Value(text))
	}
	size, err := strconv.ParseInt(match[1], 10, 64)
	return size << (10 * oneIf(match[2] == "g")), err
}

// adjustKubeVirt sizes the launcher. Its overhead is an estimate, which is near KubeVirt's
// for a guest with no passed-through device.
func adjustKubeVirt(r *role) error {
	const domain = "spec.template.spec.domain."
	processors, countErr := r.scope.Count(domain + "cpu.sockets|1 * " + domain + "cpu.cores|1 * " + domain + "cpu.threads|1")
	cpu, cpuErr := r.quantity(domain + "resources.requests.cpu|" + domain + "resources.limits.cpu")
	memory, memoryErr := r.quantity(domain + "resources.requests.memory|" + domain + "memory.guest|" + domain + "resources.limits.memory")
	if err := cmp.Or(countErr, cpuErr, memoryErr); err != nil {
		return err
	}
	switch {
	case r.scope.Holds(domain + "cpu.dedicatedCpuPlacement"):
		cpu = *resource.NewQuantity(int64(processors), resource.DecimalSI)
	case cpu.IsZero(): // ten virtual processors share a real one
		cpu = *resource.NewMilliQuantity(100*int64(processors), resource.DecimalSI)
	}
	memory.Add(*resource.NewQuantity(memory.Value()/512+(260+8*int64(processors))*mebibyte, resource.BinarySI))
	r.demand(corev1.ResourceCPU, cpu, false)
	r.demand(corev1.ResourceMemory, memory, false)
	devices := map[string]int64{"devices.kubevirt.io/kvm": 1}
	for _, list := range []operators.Value{"devices.gpus", "devices.hostDevices"} {
		for _, device := range r.scope.Each(domain + list) {
			devices[device.Text("item.deviceName")]++
		}
	}
	delete(devices, "") // one that a claim provides
	for name, count := range devices {
		r.demand(corev1.ResourceName(name), *resource.NewQuantity(count, resource.DecimalSI), true)
	}
	return nil
}
