# A pod takes its nominated node, though another scores the same and would keep it from starting.
profile: two-schedulers
steps:
- put:
  - apiVersion: v1
    kind: Node
    metadata:
      name: node-2
    spec: {}
    status:
      allocatable:
        cpu: 3890m
        memory: 2Gi
        pods: "110"
  - apiVersion: v1
    kind: Node
    metadata:
      name: node-8
    spec: {}
    status:
      allocatable:
        cpu: "4"
        memory: 15999123Ki
        pods: "8"
  - apiVersion: v1
    kind: PersistentVolume
    metadata:
      name: bound-2
    spec:
      accessModes:
      - ReadWriteOnce
      capacity:
        storage: 4194307Ki
      claimRef:
        name: claim-2
        namespace: default
      csi:
        driver: disk.example.com
        volumeHandle: bound-2
    status:
      phase: Bound
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata:
      annotations:
        pv.kubernetes.io/bind-completed: "yes"
      creationTimestamp: "2025-01-01T00:00:00Z"
      name: claim-2
      namespace: default
    spec:
      accessModes:
      - ReadWriteOnce
      storageClassName: local
      volumeName: bound-2
    status:
      phase: Bound
- ask:
  - metadata:
      name: pod-99
      namespace: default
      uid: pod-99
    spec:
      containers:
      - image: registry.example.com:5000/model
        name: main-0
        resources:
          requests:
            cpu: 250m
      priority: 0
    status:
      qosClass: Burstable
  - metadata:
      name: pod-100
      namespace: default
      uid: pod-100
    spec:
      containers:
      - image: registry.example.com:5000/model
        name: main-0
        resources:
          requests:
            cpu: 250m
      priority: 0
      volumes:
      - name: volume-0
        persistentVolumeClaim:
          claimName: claim-2
    status:
      qosClass: Burstable
  - metadata:
      name: pod-101
      namespace: default
      uid: pod-101
    spec:
      containers:
      - image: registry.example.com:5000/model
        name: main-0
        resources:
          requests:
            cpu: 250m
      priority: 0
      volumes:
      - name: volume-0
        persistentVolumeClaim:
          claimName: claim-2
    status:
      nominatedNodeName: node-8
      qosClass: Burstable
