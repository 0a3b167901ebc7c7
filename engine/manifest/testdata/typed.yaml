# A template that leaves every default to the server. exported.yaml is what a
# 1.34.3 API server made of it.
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata:
      labels: {app: web}
      annotations:
    spec:
      serviceAccountName: web
      hostNetwork: true
      affinity: {}
      nodeSelector: {}
      tolerations: []
      initContainers:
        - {name: untagged, image: "registry.example:5000/init", restartPolicy: Always}
        - {name: pinned, image: "init@sha256:aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"}
      containers:
        - name: app
          image: app:latest
          args: [--verbose]
          ports: [{containerPort: 80}]
          resources:
            limits: {cpu: 1000m, memory: 1024Mi, ephemeral-storage: 1e9}
            requests: {cpu: 0.0001, memory: 0.5Gi}
          env:
            - {name: EMPTY, value: ""}
            - {name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            - {name: CORES, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}
          livenessProbe: {httpGet: {port: 80, httpHeaders: [{name: Host, value: web}]}}
          readinessProbe: {grpc: {port: 80}}
          startupProbe: {exec: {command: [ready]}}
          lifecycle: {preStop: {httpGet: {port: 80}}}
      volumes:
        - {name: scratch}
        - {name: config, configMap: {name: web}}
        - {name: secret, secret: {secretName: web}}
        - {name: host, hostPath: {path: /data}}
        - {name: facts, downwardAPI: {items: [{path: name, fieldRef: {fieldPath: metadata.name}}]}}
        - {name: token, projected: {sources: [{serviceAccountToken: {path: token}}]}}
        - {name: cache, ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}}
        - {name: azure, azureDisk: {diskName: d, diskURI: "https://disks.example/d.vhd"}}
        - {name: ceph, rbd: {monitors: [m], image: i}}
