# A volume that one profile's pod takes is gone for another profile's.
profile: two-schedulers
steps:
- ask:
  - metadata:
      name: pod-34
      namespace: default
      uid: pod-34
    spec:
      containers:
      - image: registry.example.com:5000/model
        name: main-0
      priority: 0
      volumes:
      - name: volume-0
        persistentVolumeClaim:
          claimName: claim-2
    status:
      qosClass: Burstable
  - metadata:
      name: pod-35
      namespace: default
      uid: pod-35
    spec:
      containers:
      - image: registry.example.com:5000/model
        name: main-0
      priority: 0
      schedulerName: second-scheduler
      volumes:
      - name: volume-0
        persistentVolumeClaim:
          claimName: claim-3
    status:
      qosClass: Burstable
  put:
  - apiVersion: v1
    kind: Node
    metadata:
      name: node-4
    spec: {}
    status:
      allocatable:
        pods: "3"
  - apiVersion: v1
    kind: Node
    metadata:
      labels:
        generation: old
      name: node-5
    spec: {}
    status:
      allocatable:
        memory: 8Gi
        pods: "3"
  - apiVersion: storage.k8s.io/v1
    kind: StorageClass
    metadata:
      name: local
    provisioner: kubernetes.io/no-provisioner
    volumeBindingMode: WaitForFirstConsumer
  - apiVersion: v1
    kind: PersistentVolume
    metadata:
      name: static-2
    spec:
      accessModes:
      - ReadWriteOnce
      - ReadWriteMany
      capacity:
        storage: 8194Mi
      csi:
        driver: disk.example.com
        volumeHandle: static-2
      nodeAffinity:
        required:
          nodeSelectorTerms:
          - matchExpressions:
            - key: generation
              operator: NotIn
              values:
              - old
      storageClassName: local
    status:
      phase: Available
  - apiVersion: v1
    kind: PersistentVolume
    metadata:
      name: static-5
    spec:
      accessModes:
      - ReadWriteOnce
      - ReadWriteMany
      capacity:
        storage: 11269Mi
      csi:
        driver: disk.example.com
        volumeHandle: static-5
      storageClassName: local
    status:
      phase: Available
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata:
      creationTimestamp: "2025-01-01T00:00:00Z"
      name: claim-2
      namespace: default
    spec:
      accessModes:
      - ReadWriteOnce
      storageClassName: local
    status:
      phase: Pending
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata:
      creationTimestamp: "2025-01-01T00:00:00Z"
      name: claim-3
      namespace: default
    spec:
      accessModes:
      - ReadWriteOnce
      storageClassName: local
    status:
      phase: Pending
