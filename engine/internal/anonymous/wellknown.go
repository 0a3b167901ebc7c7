package anonymous

import (
	"regexp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
)

// plainWords stay wherever they are. Kubernetes gives meaning to names made of
// them: default-scheduler, kube-system, system-node-critical, cluster-admin.
var plainWords = []string{
	"default", "scheduler", "kube", "system", "node", "nodes", "cluster", "critical", "admin", "latest", "true", "false",
	"serviceaccount", "serviceaccounts", "authenticated", "unauthenticated", "masters", "dns", "coredns", "0.0.0.0",
}

// constantNames are whole names and values that an answer may keep.
var constantNames = []string{"", "true", "false", "default", "default-scheduler", "kube-system", "system-node-critical", "system-cluster-critical"}

// plainKeys are those outside Kubernetes' domains that it, or its autoscalers, set or read.
var plainKeys = []string{
	"app", "k8s-app", "metadata.name", appsv1.DefaultDeploymentUniqueLabelKey, appsv1.ControllerRevisionHashLabelKey, "pod-template-generation",
	"job-name", "controller-uid", "CriticalAddonsOnly", "ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted",
	"nvidia.com/gpu", "amd.com/gpu",
}

var (
	// drivers matches the CSI drivers that stand for in-tree volumes, and their keys.
	drivers = regexp.MustCompile(`^(topology\.)?(ebs\.csi\.aws\.com|pd\.csi\.storage\.gke\.io|(disk|file)\.csi\.azure\.com|` +
		`cinder\.csi\.openstack\.org|csi\.vsphere\.vmware\.com|pxd\.portworx\.com)(/zone)?$|^topology\.gke\.io/zone$`)
	ownKey = regexp.MustCompile(`^(([a-z-]+\.)*(kubernetes|k8s)\.io|berth)/`)
	// chosenKey splits those of Kubernetes' keys of which users choose a part.
	chosenKey = regexp.MustCompile(`^(?:(.*)(\.(?:storageclass\.storage|deviceclass\.resource)\.k8s\.io/.*|\.?node-restriction\.kubernetes\.io/)|` +
		`((?:node-role|deviceclass\.resource|container\.\w+\.security\.\w+|feature\.node)\.kubernetes\.io/))(.*)$`)
	// describing matches the keys whose values describe a machine or a policy, and name nothing.
	describing = regexp.MustCompile(`^((beta\.)?kubernetes\.io/(os|arch)|(node|beta)\.kubernetes\.io/instance-type|` +
		`(topology|failure-domain\.beta)\.kubernetes\.io/(zone|region)|pod-security\.kubernetes\.io/.*|` +
		`storage\.alpha\.kubernetes\.io/migrated-plugins|(container\.)?\w+\.security\.\w+\.kubernetes\.io/.*)$`)
	number = regexp.MustCompile(`^-?\d+(\.\d+)?$`)
)

func isDriver(text string) bool { return drivers.MatchString(text) }

// isOwnKey reports whether all of a key is Kubernetes' own, or Berth's.
func isOwnKey(key string) bool {
	if m := chosenKey.FindStringSubmatch(key); m != nil {
		return m[4] == "control-plane" || m[4] == "master"
	}
	return ownKey.MatchString(key)
}

// key rewrites the key of a label, annotation or taint.
func (d *dictionary) key(key string) string {
	if isOwnKey(key) || !d.strict && slices.Contains(plainKeys, key) {
		return key
	}
	if m := chosenKey.FindStringSubmatch(key); m != nil {
		return d.words(m[1]) + m[2] + m[3] + d.words(m[4])
	}
	return d.words(key)
}

// value rewrites the value of a label or taint. Values are compared only under one
// key, so the key may decide how.
func (d *dictionary) value(key, value string) string {
	switch {
	case key == "metadata.name", key == corev1.LabelHostname:
		return d.node(value)
	case key == appsv1.DefaultDeploymentUniqueLabelKey, key == corev1.LabelMetadataName: // these are also parts of names
		return d.words(value)
	case d.strict:
	case describing.MatchString(key), isDriver(key), number.MatchString(value):
		return value
	}
	return d.words(value)
}

func (d *dictionary) annotation(key, value string) string {
	switch profile, local := strings.CutPrefix(value, "localhost/"); {
	case local && describing.MatchString(key): // of AppArmor or seccomp
		return "localhost/" + d.words(profile)
	case key == "volume.kubernetes.io/selected-node":
		return d.node(value)
	case key == corev1.BetaStorageClassAnnotation, key == "resource.kubernetes.io/pod-claim-name":
		return d.words(value)
	case len(d.described) > 0 && amount.MatchString(value) && d.key(key) == key: // a row reads it
		return value
	case value == "", value == "true", value == "false", describing.MatchString(key), ownKey.MatchString(key) && number.MatchString(value):
		return value
	}
	return d.whole(value)
}

// resource rewrites the name of a resource, also as a quota has it.
func (d *dictionary) resource(name string) string {
	for _, prefix := range [...]string{"requests.", "limits."} {
		if rest, ok := strings.CutPrefix(name, prefix); ok {
			return prefix + d.resource(rest)
		}
	}
	if counted, ok := strings.CutPrefix(name, "count/"); ok {
		if plural, group, grouped := strings.Cut(counted, "."); grouped {
			return "count/" + d.apiResource(plural) + "." + d.apiGroup(group)
		}
		return "count/" + d.apiResource(counted)
	}
	if !strings.Contains(name, "/") {
		return name
	}
	return d.key(name)
}
