package anonymous

import (
	"regexp"
	"slices"
	"strings"

	"github.com/berthproject/berth/engine/internal/operators"
	"github.com/berthproject/berth/engine/internal/rbac"
)

// terms are Kubernetes' own, in the fields to which anyone can add.
var terms = strings.Fields(
	// Verbs.
	"get list watch create update patch delete deletecollection proxy use bind escalate impersonate approve sign attest " +
		// Subresources, and resources that only rules know.
		"status scale log exec attach portforward binding eviction ephemeralcontainers resize finalize finalizers token approval " +
		"metrics stats configz healthz users groups uids userextras signers " +
		// Conditions and their reasons.
		"Ready MemoryPressure DiskPressure PIDPressure NetworkUnavailable PodResizePending DisruptionTarget DisruptionAllowed " +
		"Infeasible Deferred PreemptionByScheduler " +
		// A finalizer, and the SELinux types that Pod Security allows.
		"kubernetes container_t container_init_t container_kvm_t container_engine_t")

var (
	ownGroup = regexp.MustCompile(`^(apps|autoscaling|batch|extensions|policy|([a-z]+\.)+k8s\.io)$`)
	// release is a version without what a vendor has added.
	release = regexp.MustCompile(`^v?[\d.]+`)
)

// customKinds keep their group and name in an export, and so must each reference to one.
func customKinds() []*operators.Row { return operators.Current().Rows }

func (d *dictionary) term(text string) string {
	if slices.Contains(terms, text) {
		return text
	}
	return d.key(text)
}

func (d *dictionary) apiGroup(group string) string {
	if ownGroup.MatchString(group) || slices.ContainsFunc(customKinds(), func(r *operators.Row) bool { return r.GroupVersion().Group == group }) {
		return group
	}
	return d.words(group)
}

func (d *dictionary) apiVersion(text string) string {
	if group, version, grouped := strings.Cut(text, "/"); grouped {
		return d.apiGroup(group) + "/" + version
	}
	return text
}

func (d *dictionary) kind(kind string) string {
	if kind == "User" || kind == "Group" || rbac.ParseResource(kind).BuiltIn || slices.ContainsFunc(customKinds(), func(r *operators.Row) bool { return r.Kind == kind }) {
		return kind
	}
	return d.words(kind)
}

// apiResource rewrites RESOURCE or RESOURCE/SUBRESOURCE, as a rule has it.
func (d *dictionary) apiResource(text string) string {
	parts := strings.Split(text, "/")
	for i, part := range parts {
		if !rbac.ParseResource(part).BuiltIn {
			parts[i] = d.term(part)
		}
	}
	return strings.Join(parts, "/")
}

// fieldPath rewrites the key in a path such as metadata.labels['team'].
func (d *dictionary) fieldPath(path string) string {
	if field, key, keyed := strings.Cut(path, "['"); keyed {
		return field + "['" + d.key(strings.TrimSuffix(key, "']")) + "']"
	}
	return path
}
