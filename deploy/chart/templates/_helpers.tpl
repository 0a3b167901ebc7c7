{{/* Short enough for a suffix, and for a StatefulSet's revision label. */}}
{{- define "berth.name" -}}
{{- ternary .Release.Name (print .Release.Name "-berth") (contains "berth" .Release.Name) | trunc 52 | trimSuffix "-" -}}
{{- end }}

{{/*
The templates below take a part, which is a dict of:
  root       the chart's context
  component  server, extender, expander or webhook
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

{{/* Nine tenths of a quantity of memory, in bytes. */}}
{{- define "berth.headroom" -}}
{{- $text := toString . }}
{{- $suffix := regexFind "[kMGT]$|[KMGT]i$" $text }}
{{- $units := dict "" 1 "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "Ki" 1024 "Mi" 1048576 "Gi" 1073741824 "Ti" 1099511627776 }}
{{- $bytes := mulf (trimSuffix $suffix $text | float64) (get $units $suffix) 0.9 | int64 }}
{{- if lt $bytes 1 }}{{ fail (printf "the memory limit %s is not a size such as 3Gi" $text) }}{{ end }}
{{- $bytes }}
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
  {{- /* It is the server's memory budget too. Not all of a container's memory is Go's. */}}
  {{- with ((.values.resources).limits).memory }}
  - {name: GOMEMLIMIT, value: {{ include "berth.headroom" . | quote }}}
  {{- end }}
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
