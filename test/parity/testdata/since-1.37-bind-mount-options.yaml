# Older versions know neither the field nor the feature.
profile: default
steps:
- put:
  - apiVersion: v1
    kind: Node
    metadata: {name: node-a}
    status:
      allocatable: {cpu: "4", memory: 8Gi, pods: "9"}
  ask:
  - metadata: {name: new, namespace: default}
    spec:
      containers:
      - name: main
        image: web:1
        volumeMounts: [{name: scratch, mountPath: /scratch, bindMountOptions: [noexec]}]
      volumes: [{name: scratch}]
