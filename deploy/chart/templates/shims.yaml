{{- $server := dict "root" . "component" "server" "name" (include "berth.name" .) "values" .Values }}
{{- $serverPods := dict "podSelector" (dict "matchLabels" (include "berth.selector" $server | fromYaml)) }}
{{- range $component, $ports := dict "extender" (dict "https" 7402) "expander" (dict "grpc" 7403) "webhook" (dict "https" 7404) }}
{{- $values := get $.Values $component }}
{{- if $values.enabled }}
{{- $name := print $server.name "-" $component }}
{{- $part := dict "root" $ "component" $component "name" $name "values" $values "ports" $ports "from" $values.from }}
{{- $_ := set $part "egress" (list (dict "to" (list $serverPods) "ports" (list (dict "port" 7400)))) }}
{{- $port := values $ports | first }}
---
{{ include "berth.surroundings" $part }}
{{- if eq $component "webhook" }}
---
{{ include "berth.webhookConfiguration" $part }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "berth.labels" $part | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $server.name }}-ask}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote $.Release.Namespace }}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "berth.metadata" $part | nindent 2 }}
spec:
  replicas: {{ $values.replicas }}
  selector:
    matchLabels:
      {{- include "berth.selector" $part | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "berth.labels" $part | nindent 8 }}
      {{- with $.Values.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      {{- include "berth.pod" $part | nindent 6 }}
      containers:
        - {{ include "berth.container" $part | indent 10 | trim }}
          command: [berth-{{ $component }}]
          args:
            - --listen=:{{ $port }}
            - --tls-cert=/etc/berth/tls/tls.crt
            - --tls-key=/etc/berth/tls/tls.key
            - --server={{ $server.name }}.{{ $.Release.Namespace }}.svc:7400
            - --server-ca=/etc/berth/files/server-ca.crt
            - --token-file=/etc/berth/files/token
            {{- with $values.mode }}
            - --mode={{ . }}
            {{- end }}
            {{- if $values.clientCASecret }}
            - --tls-client-ca=/etc/berth/files/client-ca.crt
            {{- end }}
            {{- if $values.prices }}
            - --prices=/etc/berth/files/prices.yaml
            {{- end }}
            {{- range $values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          ports:
            - {name: {{ keys $ports | first }}, containerPort: {{ $port }}}
          {{- range list "livenessProbe" "readinessProbe" }}
          {{ . }}:
            {{- if $ports.https }}
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            {{- else }}
            tcpSocket: {port: grpc}
            {{- end }}
            timeoutSeconds: 5
          {{- end }}
          lifecycle: {preStop: {sleep: {seconds: 5}}}
          volumeMounts:
            - {name: tls, mountPath: /etc/berth/tls, readOnly: true}
            - {name: files, mountPath: /etc/berth/files, readOnly: true}
      volumes:
        - {name: tls, secret: {secretName: {{ include "berth.tlsSecret" $part | quote }}}}
        - name: files
          projected:
            sources:
              - serviceAccountToken: {audience: berth, path: token}
              - secret: {name: {{ include "berth.tlsSecret" $server | quote }}, items: [{key: ca.crt, path: server-ca.crt}]}
              {{- with $values.clientCASecret }}
              - secret: {name: {{ quote . }}, items: [{key: ca.crt, path: client-ca.crt}]}
              {{- end }}
              {{- if $values.prices }}
              - configMap: {name: {{ $name }}}
              {{- end }}
{{- with $values.prices }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "berth.metadata" $part | nindent 2 }}
data:
  prices.yaml: {{ toYaml . | quote }}
{{- end }}
{{- end }}
{{- end }}
