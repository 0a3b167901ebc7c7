package rbac

import (
	"regexp"
	"slices"
	"strings"
)

// Resource is a type of object, as rules name it.
type Resource struct {
	Name, APIGroup string
	// BuiltIn says that Kubernetes itself serves it. Only then is ClusterWide known.
	BuiltIn, ClusterWide bool
}

// builtIn stands in for the API server's discovery. Each word is a plural with its
// short names. Where two groups have a name, the first has it by default.
var builtIn = []struct{ group, namespaced, clusterWide string }{
	{
		"", "bindings configmaps,cm endpoints,ep events,ev limitranges,limits persistentvolumeclaims,pvc pods,po podtemplates " +
			"replicationcontrollers,rc resourcequotas,quota secrets serviceaccounts,sa services,svc",
		"componentstatuses,cs namespaces,ns nodes,no persistentvolumes,pv",
	},
	{
		"admissionregistration.k8s.io", "", "mutatingadmissionpolicies mutatingadmissionpolicybindings mutatingwebhookconfigurations " +
			"validatingadmissionpolicies validatingadmissionpolicybindings validatingwebhookconfigurations",
	},
	{"apiextensions.k8s.io", "", "customresourcedefinitions,crd,crds"},
	{"apiregistration.k8s.io", "", "apiservices"},
	{"apps", "controllerrevisions daemonsets,ds deployments,deploy replicasets,rs statefulsets,sts", ""},
	{"authentication.k8s.io", "", "selfsubjectreviews tokenreviews"},
	{"authorization.k8s.io", "localsubjectaccessreviews", "selfsubjectaccessreviews selfsubjectrulesreviews subjectaccessreviews"},
	{"autoscaling", "horizontalpodautoscalers,hpa", ""},
	{"batch", "cronjobs,cj jobs", ""},
	{"certificates.k8s.io", "podcertificaterequests", "certificatesigningrequests,csr clustertrustbundles"},
	{"coordination.k8s.io", "leases", ""},
	{"discovery.k8s.io", "endpointslices", ""},
	{"events.k8s.io", "events,ev", ""},
	{"flowcontrol.apiserver.k8s.io", "", "flowschemas prioritylevelconfigurations"},
	{"networking.k8s.io", "ingresses,ing networkpolicies,netpol", "ingressclasses ipaddresses,ip servicecidrs"},
	{"node.k8s.io", "", "runtimeclasses"},
	{"policy", "poddisruptionbudgets,pdb", ""},
	{"rbac.authorization.k8s.io", "rolebindings roles", "clusterrolebindings clusterroles"},
	{"resource.k8s.io", "resourceclaims resourceclaimtemplates", "deviceclasses devicetaintrules resourceslices"},
	{"scheduling.k8s.io", "", "priorityclasses,pc"},
	{"storage.k8s.io", "csistoragecapacities", "csidrivers csinodes storageclasses,sc volumeattachments volumeattributesclasses,vac"},
}

var version = regexp.MustCompile(`^v\d+((alpha|beta)\d+)?(\.|$)`)

// ParseResource reads RESOURCE[.VERSION][.GROUP] as kubectl does: a built-in one
// may be singular or short, and may leave out its group. Any other is taken at its word.
func ParseResource(text string) Resource {
	name, rest, qualified := strings.Cut(strings.ToLower(text), ".")
	group := version.ReplaceAllString(rest, "")
	for _, g := range builtIn {
		if qualified && g.group != group {
			continue
		}
		for i, list := range [...]string{g.namespaced, g.clusterWide} {
			for word := range strings.FieldsSeq(list) {
				names := strings.Split(word, ",")
				if slices.Contains(names, name) || slices.Contains([]string{name + "s", name + "es", strings.TrimSuffix(name, "y") + "ies"}, names[0]) {
					return Resource{Name: names[0], APIGroup: g.group, BuiltIn: true, ClusterWide: i == 1}
				}
			}
		}
	}
	return Resource{Name: name, APIGroup: group}
}
