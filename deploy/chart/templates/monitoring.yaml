{{- $name := include "berth.name" . }}
{{- with .Values.monitoring }}
{{- if .serviceMonitor }}
{{- /* Prometheus' own token is meant for the API server, so Berth would refuse it. This one is good for /metrics alone. */}}
{{- $secret := print $name "-scrape" }}
{{- $token := dig "data" "token" "" (lookup "v1" "Secret" $.Release.Namespace $secret) | b64dec | default (randAlphaNum 40) }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "berth.metadata" (dict "root" $ "component" "server" "name" $secret) | nindent 2 }}
data:
  token: {{ b64enc $token }}
  tokens.csv: {{ print $token ",berth:scraper\n" | b64enc }}
  policy.yaml: {{ $.Files.Get "monitoring/scrape-policy.yaml" | b64enc }}
{{- end }}
{{- if .alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "berth.metadata" (dict "root" $ "component" "server" "name" $name) | nindent 2 }}
    {{- with .labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  {{- $.Files.Get "monitoring/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if .dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "berth.metadata" (dict "root" $ "component" "server" "name" (print $name "-dashboard")) | nindent 2 }}
    {{- merge (dict) .labels (dict "grafana_dashboard" "1") | toYaml | nindent 4 }}
data:
  berth.json: |
    {{- $.Files.Get "monitoring/dashboard.json" | nindent 4 }}
{{- end }}
{{- end }}
