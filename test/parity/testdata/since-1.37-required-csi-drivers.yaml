# The driver asks not to be scheduled without, and the node lacks it.
profile: default
steps:
- put:
  - apiVersion: v1
    kind: Node
    metadata: {name: node-a}
    status:
      allocatable: {cpu: "4", memory: 8Gi, pods: "9"}
  - apiVersion: storage.k8s.io/v1
    kind: StorageClass
    metadata: {name: fast}
    provisioner: disk.example.com
    volumeBindingMode: WaitForFirstConsumer
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: data, namespace: default, creationTimestamp: "2025-01-01T00:00:00Z"}
    spec:
      accessModes: [ReadWriteOnce]
      storageClassName: fast
      resources: {requests: {storage: 1Gi}}
  - apiVersion: storage.k8s.io/v1
    kind: CSIDriver
    metadata: {name: disk.example.com}
    spec: {preventPodSchedulingIfMissing: true}
  ask:
  - metadata: {name: new, namespace: default}
    spec:
      containers: [{name: main, image: "web:1"}]
      volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
