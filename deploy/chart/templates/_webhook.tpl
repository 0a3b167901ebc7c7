{{/* It takes the webhook's part, once that has its surroundings. */}}
{{- define "berth.webhookConfiguration" -}}
{{- $namespace := .root.Release.Namespace }}
{{- $ca := .ca | default (dig "data" "ca.crt" "" (lookup "v1" "Secret" $namespace (include "berth.tlsSecret" .))) }}
{{- $workloads := dict "" (list "replicationcontrollers") "apps" (list "daemonsets" "deployments" "replicasets" "statefulsets") "batch" (list "cronjobs" "jobs") -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: {{ .name }}
  labels:
    {{- include "berth.labels" . | nindent 4 }}
  {{- with .values.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
webhooks:
  - name: gate.{{ $namespace }}.berth
    admissionReviewVersions: [v1]
    sideEffects: None
    # In either mode, so that nothing depends on Berth's being up.
    failurePolicy: Ignore
    timeoutSeconds: 3
    clientConfig:
      service: {namespace: {{ quote $namespace }}, name: {{ .name }}, port: {{ .ports.https }}, path: /validate}
      {{- with $ca }}
      caBundle: {{ . }}
      {{- end }}
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: {{ append .values.exceptNamespaces $namespace | uniq | toJson }}}
    matchConditions:
      - name: no-controller-waits
        expression: "!has(object.metadata.ownerReferences) || !object.metadata.ownerReferences.exists(r, has(r.controller) && r.controller)"
    rules:
      {{- range $group, $resources := merge $workloads .root.Values.customResources }}
      - apiGroups: [{{ quote $group }}]
        apiVersions: ["*"]
        resources: [{{ range $resources }}{{ quote . }}, {{ print . "/scale" | quote }}, {{ end }}]
        operations: [CREATE, UPDATE]
        scope: Namespaced
      {{- end }}
{{- end }}
