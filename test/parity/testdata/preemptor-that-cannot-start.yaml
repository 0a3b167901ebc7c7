# A pod that preempts takes its node back from nominees, even if it then cannot start.
profile: rearranged
steps:
- put:
  - apiVersion: v1
    kind: Node
    metadata:
      name: node-7
    spec: {}
    status:
      allocatable:
        vendor.io/fpga: "4"
  - apiVersion: storage.k8s.io/v1
    kind: CSIDriver
    metadata:
      name: disk.example.com
    spec:
      storageCapacity: false
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata:
      creationTimestamp: "2025-01-01T00:00:00Z"
      name: claim-4
      namespace: default
    spec:
      accessModes:
      - ReadWriteOnce
      storageClassName: dynamic
      volumeMode: Block
    status:
      phase: Pending
  - apiVersion: v1
    kind: Pod
    metadata:
      name: pod-94
      namespace: default
      ownerReferences:
      - apiVersion: v1
        controller: true
        kind: ReplicationController
        name: cache
        uid: owner
      uid: pod-94
    spec:
      containers:
      - image: web:1
        name: main-0
        resources:
          limits:
            cpu: 1750m
            memory: 1792Mi
      - image: tiny:1
        name: main-1
        resources:
          requests:
            cpu: 116m
      hostNetwork: true
      nodeName: node-0
      priority: 0
      schedulerName: default-scheduler
    status:
      phase: Running
      qosClass: Burstable
      startTime: "2025-01-11T10:01:35Z"
  - apiVersion: v1
    kind: Pod
    metadata:
      name: pod-115
      namespace: default
      ownerReferences:
      - apiVersion: v1
        controller: true
        kind: ReplicationController
        name: cache
        uid: owner
      uid: pod-115
    spec:
      containers:
      - image: db
        name: main-0
      nodeName: node-7
      priority: 10
      schedulerName: default-scheduler
      volumes:
      - name: volume-2
        persistentVolumeClaim:
          claimName: claim-4
    status:
      phase: Running
      qosClass: Burstable
      startTime: "2025-01-02T17:41:56Z"
  - apiVersion: v1
    kind: Pod
    metadata:
      name: pod-130
      namespace: default
      ownerReferences:
      - apiVersion: apps/v1
        controller: true
        kind: StatefulSet
        name: gone
        uid: owner
      uid: pod-130
    spec:
      containers:
      - image: web:1
        name: main-0
      initContainers:
      - image: db:latest
        name: init-0
        resources:
          limits:
            example.com/gpu: "1"
          requests:
            memory: 768Mi
      priority: 10
    status:
      nominatedNodeName: node-0
      qosClass: Burstable
- put:
  - apiVersion: v1
    kind: Node
    metadata:
      name: node-0
    spec: {}
    status:
      allocatable:
        cpu: "2"
        memory: 4193067Ki
        pods: "3"
  - apiVersion: storage.k8s.io/v1
    kind: StorageClass
    metadata:
      name: dynamic
    provisioner: disk.example.com
    volumeBindingMode: WaitForFirstConsumer
- ask:
  - metadata:
      name: pod-174
      namespace: default
      uid: pod-174
    spec:
      containers:
      - image: tiny:1
        name: main-0
        resources:
          requests:
            cpu: 2250m
            memory: 2560Mi
      priority: 0
    status:
      qosClass: Burstable
  - metadata:
      name: pod-175
      namespace: default
      uid: pod-175
    spec:
      containers:
      - image: web@sha256:0123
        name: main-0
        resources:
          requests:
            cpu: 250m
            memory: 768Mi
      priority: 100
      volumes:
      - name: volume-0
        persistentVolumeClaim:
          claimName: claim-4
    status:
      qosClass: Burstable
