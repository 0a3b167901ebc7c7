{{- $name := include "berth.name" . }}
{{- $labels := include "berth.labels" (dict "root" . "component" "server") }}
# The server reads the kinds that it keeps, and asks who its callers are.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-server
  labels:
    {{- $labels | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [limitranges, namespaces, nodes, persistentvolumeclaims, persistentvolumes, pods,
      replicationcontrollers, resourcequotas, serviceaccounts, services]
    verbs: [list, watch]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingadmissionpolicies, mutatingadmissionpolicybindings, mutatingwebhookconfigurations,
      validatingadmissionpolicies, validatingadmissionpolicybindings, validatingwebhookconfigurations]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [controllerrevisions, daemonsets, deployments, replicasets, statefulsets]
    verbs: [list, watch]
  - apiGroups: [batch]
    resources: [cronjobs, jobs]
    verbs: [list, watch]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [list, watch]
  {{- range $group, $resources := .Values.customResources }}
  - apiGroups: [{{ $group | quote }}]
    resources: {{ toJson $resources }}
    verbs: [list, watch]
  {{- end }}
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [list, watch]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterrolebindings, clusterroles, rolebindings, roles]
    verbs: [list, watch]
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, devicetaintrules, resourceclaims, resourceclaimtemplates, resourceslices]
    verbs: [list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [csidrivers, csinodes, csistoragecapacities, storageclasses, volumeattachments]
    verbs: [list, watch]
  {{- if (.Values.events).enabled }}
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
  {{- end }}
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}-server
  labels:
    {{- $labels | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}-server}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote .Release.Namespace }}}

{{- /* Roles for callers. None has a nonResourceURL, which would count at the API server too. */}}
{{- $ask := dict "verbs" (list "ask") "resources" (list "workloads") }}
{{- $reserve := dict "verbs" (list "reserve") "resources" (list "workloads") }}
{{- $read := dict "verbs" (list "read") "resources" (list "objects") }}
{{- $nodes := dict "verbs" (list "write") "resources" (list "nodes") }}
{{- $objects := dict "verbs" (list "write") "resources" (list "objects") }}
{{- $restricted := dict "verbs" (list "write") "resources" (list "nodes/restricted-labels") }}
{{- $administer := dict "verbs" (list "administer") "resources" (list "server") }}
{{- range $role, $rules := dict
  "ask" (list $ask) "reserve" (list $reserve) "read" (list $read) "write-nodes" (list $nodes) "write-objects" (list $objects)
  "admin" (list $ask $reserve $read $nodes $objects $restricted $administer) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-{{ $role }}
  labels:
    {{- $labels | nindent 4 }}
rules:
  {{- range $rules }}
  - {apiGroups: [berth], verbs: {{ toJson .verbs }}, resources: {{ toJson .resources }}}
  {{- end }}
{{- end }}
