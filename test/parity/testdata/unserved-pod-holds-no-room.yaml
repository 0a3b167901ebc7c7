# A pod that no profile serves never enters the queue, so its nomination holds no room.
profile: default
steps:
- put:
  - apiVersion: v1
    kind: Node
    metadata:
      name: node-2
    spec: {}
    status:
      allocatable:
        cpu: "3"
- ask:
  - metadata:
      name: pod-112
      namespace: default
      uid: pod-112
    spec:
      containers:
      - image: web:2
        name: main-0
        resources:
          requests:
            cpu: 750m
      - image: web@sha256:0123
        name: main-1
        resources:
          requests:
            cpu: 635m
      priority: 0
      schedulerName: second-scheduler
    status:
      nominatedNodeName: node-2
      qosClass: Burstable
  - metadata:
      name: pod-114
      namespace: default
      uid: pod-114
    spec:
      containers:
      - image: web:2
        name: main-0
        resources:
          requests:
            cpu: 750m
      - image: web@sha256:0123
        name: main-1
        resources:
          requests:
            cpu: 635m
      priority: 0
      schedulerName: second-scheduler
    status:
      nominatedNodeName: node-2
      qosClass: Burstable
  - metadata:
      name: pod-115
      namespace: default
      uid: pod-115
    spec:
      containers:
      - image: db:latest
        name: main-0
        resources:
          requests:
            cpu: 500m
      priority: 0
    status:
      qosClass: Burstable
