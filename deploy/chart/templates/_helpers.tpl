{{/* Short enough for a suffix, and for a StatefulSet's revision label. */}}
{{- define "berth.name" -}}
{{- ternary .Release.Name (print .Release.Name "-berth") (contains "berth" .Release.Name) | trunc 52 | trimSuffix "-" -}}
{{- end }}

{{/*
The templates below take a part, which is a dict of:
  root       the chart's context
  component  server, extender or expander
  name       of its objects
  values     its section of the values
*/}}

{{- define "berth.selector" -}}
app.kubernetes.io/name: berth
app.kubernetes.io/instance: {{ .root.Release.Name | quote }}
app.kubernetes.io/component: {{ .component }}
{{- end }}

{{- define "berth.labels" -}}
{{ include "berth.selector" . }}
app.kubernetes.io/version: {{ .root.Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .root.Release.Service }}
{{- end }}

{{- define "berth.metadata" -}}
name: {{ .name }}
namespace: {{ .root.Release.Namespace | quote }}
labels:
  {{- include "berth.labels" . | nindent 2 }}
{{- end }}

{{- define "berth.tlsSecret" -}}
{{ .values.tlsSecret | default (print .name "-tls") }}
{{- end }}

{{/* The port of a HOST:PORT or a URL. */}}
{{- define "berth.port" -}}
{{ regexFind ":[0-9]+(/|$)" . | trimAll ":/" | default (ternary "80" "443" (hasPrefix "http://" .)) }}
{{- end }}

{{- define "berth.pod" -}}
serviceAccountName: {{ .name }}
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
topologySpreadConstraints:
  {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
  - topologyKey: {{ . }}
    maxSkew: 1
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      matchLabels:
        {{- include "berth.selector" $ | nindent 8 }}
  {{- end }}
{{- with .root.Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- range $field := list "nodeSelector" "tolerations" "priorityClassName" }}
{{- with get $.root.Values $field }}
{{ $field }}: {{ toJson . }}
{{- end }}
{{- end }}
{{- end }}

{{- define "berth.container" -}}
{{- $all := .root.Values -}}
name: {{ .component }}
image: {{ print $all.image.repository ":" ($all.image.tag | default .root.Chart.AppVersion) | quote }}
imagePullPolicy: {{ $all.image.pullPolicy }}
resources: {{ toJson .values.resources }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
env:
  - name: GOMEMLIMIT
    valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: "1"}}
  {{- with $all.otlp.endpoint }}
  - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
  - {name: OTEL_RESOURCE_ATTRIBUTES, value: "service.instance.id=$(POD_NAME),service.namespace={{ $.root.Release.Namespace }}"}
  - {name: OTEL_EXPORTER_OTLP_ENDPOINT, value: {{ quote . }}}
  - {name: OTEL_EXPORTER_OTLP_PROTOCOL, value: {{ $all.otlp.protocol }}}
  - {name: OTEL_TRACES_SAMPLER, value: parentbased_traceidratio}
  - {name: OTEL_TRACES_SAMPLER_ARG, value: {{ quote $all.otlp.sampleRatio }}}
  {{- end }}
  {{- range $all.extraEnv }}
  - {{ toJson . }}
  {{- end }}
{{- end }}
