# Before 1.37, a victim is charged to its second budget though its first has run out.
profile: default
steps:
- put:
  - apiVersion: policy/v1
    kind: PodDisruptionBudget
    metadata:
      creationTimestamp: "2025-01-01T00:00:00Z"
      generation: 1
      name: first
      namespace: default
    spec:
      maxUnavailable: 2
      selector:
        matchLabels:
          app: db
    status:
      currentHealthy: 0
      desiredHealthy: 0
      disruptionsAllowed: 0
      expectedPods: 0
      observedGeneration: 1
  - apiVersion: policy/v1
    kind: PodDisruptionBudget
    metadata:
      creationTimestamp: "2025-01-01T00:00:00Z"
      generation: 1
      name: second
      namespace: default
    spec:
      maxUnavailable: 2
      selector:
        matchExpressions:
        - key: tier
          operator: NotIn
          values:
          - back
          - front
    status:
      currentHealthy: 0
      desiredHealthy: 0
      disruptionsAllowed: 1
      expectedPods: 0
      observedGeneration: 1
  - apiVersion: v1
    kind: Pod
    metadata:
      labels:
        app: db
      name: pod-25
      namespace: default
      uid: pod-25
    spec:
      containers:
      - image: web@sha256:0123
        name: main-0
      nodeName: node-5
      priority: 0
      schedulerName: default-scheduler
    status:
      phase: Running
      qosClass: Burstable
      startTime: "2025-01-10T14:33:46Z"
  - apiVersion: v1
    kind: Pod
    metadata:
      labels:
        app: web
      name: pod-57
      namespace: default
      uid: pod-57
    spec:
      containers:
      - image: web@sha256:0123
        name: main-0
      hostNetwork: true
      nodeName: node-5
      priority: -5
      schedulerName: default-scheduler
    status:
      phase: Running
      qosClass: Burstable
      startTime: "2025-01-07T06:00:58Z"
  - apiVersion: v1
    kind: Pod
    metadata:
      name: pod-73
      namespace: default
      ownerReferences:
      - apiVersion: v1
        controller: true
        kind: ReplicationController
        name: web
        uid: owner
      uid: pod-73
    spec:
      containers:
      - image: web:1
        name: main-0
      hostNetwork: true
      nodeName: node-5
      priority: 0
      schedulerName: default-scheduler
    status:
      phase: Running
      qosClass: Burstable
      startTime: "2025-01-09T08:01:14Z"
- put:
  - apiVersion: v1
    kind: Node
    metadata:
      name: node-5
    spec: {}
    status:
      allocatable:
        pods: "3"
- ask:
  - metadata:
      name: pod-99
      namespace: default
      uid: pod-99
    spec:
      containers:
      - image: tiny:1
        name: main-0
      priority: 100
    status:
      qosClass: Burstable
