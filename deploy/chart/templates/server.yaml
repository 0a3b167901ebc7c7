{{- if and (gt (int .Values.replicas) 1) (not .Values.etcd.endpoints) }}
{{- fail "more than one replica needs etcd.endpoints: without etcd each would keep an inventory of its own, and promise the same room twice" }}
{{- end }}
{{- if ne (empty .Values.etcd.user) (empty .Values.etcd.passwordSecret) }}
{{- fail "etcd.user and etcd.passwordSecret go together" }}
{{- end }}
{{- $name := include "berth.name" . }}
{{- $part := dict "root" . "component" "server" "name" $name "values" .Values "ports" (dict "grpc" 7400 "https" 7401) }}
{{- $shims := dict "podSelector" (dict "matchLabels" (dict "app.kubernetes.io/name" "berth" "app.kubernetes.io/instance" .Release.Name)) }}
{{- $ports := list }}
{{- range .Values.networkPolicy.apiServerPorts }}{{ $ports = append $ports (dict "port" .) }}{{ end }}
{{- range .Values.etcd.endpoints }}{{ $ports = append $ports (dict "port" (include "berth.port" . | int)) }}{{ end }}
{{- $_ := set $part "from" (append .Values.networkPolicy.from $shims) }}
{{- $_ = set $part "egress" (list (dict "ports" (uniq $ports))) }}
{{- include "berth.surroundings" $part }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "berth.metadata" $part | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  serviceName: {{ $name }}
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      {{- include "berth.selector" $part | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "berth.labels" $part | nindent 8 }}
      annotations:
        {{- /* The server reads these only when it starts. */}}
        checksum/kinds: {{ sha256sum (.Values.kinds | default "") | quote }}
        checksum/scheduler-config: {{ sha256sum .Values.schedulerConfig | quote }}
        {{- with .Values.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      {{- include "berth.pod" $part | nindent 6 }}
      containers:
        - {{ include "berth.container" $part | indent 10 | trim }}
          command: [berth]
          args:
            - serve
            - --data-dir=/var/lib/berth
            - --grpc-addr=:7400
            - --http-addr=:7401
            - --in-cluster
            - --tls-cert=/etc/berth/tls/tls.crt
            - --tls-key=/etc/berth/tls/tls.key
            - --auth-token-review
            - --auth-access-review
            - --history-age={{ .Values.history.age }}
            - --history-size={{ .Values.history.size }}
            - --standing-cpu={{ if (.Values.standing).enabled }}{{ .Values.standing.cpu }}{{ else }}0{{ end }}
            {{- if (.Values.events).enabled }}
            - --publish-events
            {{- end }}
            {{- if .Values.kinds }}
            - --kinds=/etc/berth/kinds/kinds.yaml
            {{- end }}
            {{- if .Values.schedulerConfig }}
            - --scheduler-config=/etc/berth/scheduler/config.yaml
            {{- end }}
            {{- if .Values.monitoring.serviceMonitor }}
            - --auth-tokens=/etc/berth/scrape/tokens.csv
            - --auth-policy=/etc/berth/scrape/policy.yaml
            {{- end }}
            {{- with .Values.etcd }}
            {{- if .endpoints }}
            - {{ print "--etcd-endpoints=" (join "," .endpoints) | quote }}
            {{- with .prefix }}
            - {{ print "--etcd-prefix=" . | quote }}
            {{- end }}
            {{- with .user }}
            - {{ print "--etcd-user=" . | quote }}
            - --etcd-password-file=/etc/berth/etcd-user/password
            {{- end }}
            {{- if .tlsSecret }}
            - --etcd-ca=/etc/berth/etcd/ca.crt
            {{- if .clientCertificate }}
            - --etcd-cert=/etc/berth/etcd/tls.crt
            - --etcd-key=/etc/berth/etcd/tls.key
            {{- end }}
            {{- end }}
            {{- end }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          ports:
            - {name: grpc, containerPort: 7400}
            - {name: https, containerPort: 7401}
          # It listens once it has loaded its store.
          startupProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: https, scheme: HTTPS}
            periodSeconds: 5
            timeoutSeconds: 5
          {{- if .Values.etcd.endpoints }}
          # Time for the Service to send new connections to the other replicas.
          lifecycle: {preStop: {sleep: {seconds: 5}}}
          {{- end }}
          volumeMounts:
            - {name: data, mountPath: /var/lib/berth}
            - {name: tls, mountPath: /etc/berth/tls, readOnly: true}
            {{- if .Values.kinds }}
            - {name: kinds, mountPath: /etc/berth/kinds, readOnly: true}
            {{- end }}
            {{- if .Values.schedulerConfig }}
            - {name: scheduler, mountPath: /etc/berth/scheduler, readOnly: true}
            {{- end }}
            {{- if .Values.monitoring.serviceMonitor }}
            - {name: scrape, mountPath: /etc/berth/scrape, readOnly: true}
            {{- end }}
            {{- if .Values.etcd.tlsSecret }}
            - {name: etcd, mountPath: /etc/berth/etcd, readOnly: true}
            {{- end }}
            {{- if .Values.etcd.passwordSecret }}
            - {name: etcd-user, mountPath: /etc/berth/etcd-user, readOnly: true}
            {{- end }}
            {{- range .Values.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - {name: tls, secret: {secretName: {{ include "berth.tlsSecret" $part | quote }}}}
        {{- if .Values.kinds }}
        - {name: kinds, configMap: {name: {{ $name }}-kinds}}
        {{- end }}
        {{- if .Values.schedulerConfig }}
        - {name: scheduler, configMap: {name: {{ $name }}-scheduler}}
        {{- end }}
        {{- if .Values.monitoring.serviceMonitor }}
        - {name: scrape, secret: {secretName: {{ $name }}-scrape}}
        {{- end }}
        {{- with .Values.etcd.tlsSecret }}
        - {name: etcd, secret: {secretName: {{ quote . }}}}
        {{- end }}
        {{- with .Values.etcd.passwordSecret }}
        - {name: etcd-user, secret: {secretName: {{ quote . }}}}
        {{- end }}
        {{- range .Values.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: {{ quote .Values.storage.size }}}}
        {{- with .Values.storage.className }}
        storageClassName: {{ quote . }}
        {{- end }}
{{- with .Values.schedulerConfig }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "berth.metadata" (dict "root" $ "component" "server" "name" (print $name "-scheduler")) | nindent 2 }}
data:
  config.yaml: {{ quote . }}
{{- end }}
{{- with .Values.kinds }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "berth.metadata" (dict "root" $ "component" "server" "name" (print $name "-kinds")) | nindent 2 }}
data:
  kinds.yaml: {{ quote . }}
{{- end }}
