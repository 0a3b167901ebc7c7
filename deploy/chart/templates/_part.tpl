{{/*
What each part has beside its workload. It takes a part with these too:
  ports    its own, by name
  from     the peers that may connect
  egress   the rules that it needs beyond DNS and the collector
*/}}
{{- define "berth.surroundings" -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "berth.metadata" . | nindent 2 }}
automountServiceAccountToken: {{ eq .component "server" }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "berth.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "berth.selector" . | nindent 4 }}
  ports:
    {{- range $name, $port := .ports }}
    - {name: {{ $name }}, port: {{ $port }}, targetPort: {{ $name }}}
    {{- end }}
---
# A single pod may go too, or it would hold up every drain of its node.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "berth.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "berth.selector" . | nindent 6 }}
{{- if .root.Values.networkPolicy.enabled }}
---
{{ include "berth.networkPolicy" . }}
{{- end }}
{{- if not .values.tlsSecret }}
---
{{ include "berth.certificate" . }}
{{- end }}
{{- if and .root.Values.monitoring.serviceMonitor .ports.https }}
---
{{ include "berth.serviceMonitor" . }}
{{- end }}
{{- end }}

{{- define "berth.networkPolicy" -}}
{{- $all := .root.Values -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "berth.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "berth.selector" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    {{- /* A rule with an empty list would let everyone in. */}}
    {{- with .from }}
    - from: {{ toJson . }}
      ports:
        {{- range $.ports }}
        - port: {{ . }}
        {{- end }}
    {{- end }}
    {{- if and $all.monitoring.serviceMonitor .ports.https }}
    - from: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: {{ quote $all.monitoring.namespace }}}}}]
      ports: [{port: {{ .ports.https }}}]
    {{- end }}
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    {{- with $all.otlp.endpoint }}
    - ports: [{port: {{ include "berth.port" . }}}]
    {{- end }}
    {{- range concat .egress $all.networkPolicy.extraEgress }}
    - {{ toJson . }}
    {{- end }}
{{- end }}

{{/* An authority for this part alone, whose key is thrown away. An upgrade keeps the certificate. It gives the part `ca`. */}}
{{- define "berth.certificate" -}}
{{- $secret := include "berth.tlsSecret" . }}
{{- $data := (lookup "v1" "Secret" .root.Release.Namespace $secret).data }}
{{- if not $data }}
{{- $host := print .name "." .root.Release.Namespace }}
{{- $ca := genCA (print .name "-ca") 3650 }}
{{- $cert := genSignedCert .name (list "127.0.0.1") (list .name $host (print $host ".svc") (print $host ".svc.cluster.local") "localhost") 3650 $ca }}
{{- $data = dict "ca.crt" (b64enc $ca.Cert) "tls.crt" (b64enc $cert.Cert) "tls.key" (b64enc $cert.Key) }}
{{- end }}
{{- $_ := set . "ca" (get $data "ca.crt") -}}
apiVersion: v1
kind: Secret
metadata:
  {{- include "berth.metadata" (dict "root" .root "component" .component "name" $secret) | nindent 2 }}
type: kubernetes.io/tls
data:
  {{- toYaml $data | nindent 2 }}
---
# For callers, who must not read the Secret.
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "berth.metadata" (dict "root" .root "component" .component "name" (print .name "-ca")) | nindent 2 }}
data:
  ca.crt: {{ get $data "ca.crt" | b64dec | quote }}
{{- end }}

{{- define "berth.serviceMonitor" -}}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "berth.metadata" . | nindent 2 }}
    {{- with .root.Values.monitoring.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels:
      {{- include "berth.selector" . | nindent 6 }}
  endpoints:
    - port: https
      scheme: https
      tlsConfig:
        serverName: {{ .name }}.{{ .root.Release.Namespace }}.svc
        ca: {secret: {name: {{ include "berth.tlsSecret" . | quote }}, key: ca.crt}}
      {{- if eq .component "server" }}
      authorization:
        credentials: {name: {{ .name }}-scrape, key: token}
      {{- end }}
{{- end }}
