# A pod that cannot preempt anywhere loses its nomination, so later pods get the room.
profile: ratio
steps:
- put:
  - apiVersion: v1
    kind: Node
    metadata:
      name: node-0
    spec: {}
    status:
      allocatable:
        pods: "5"
- ask:
  - metadata:
      name: pod-28
      namespace: default
      uid: pod-28
    spec:
      containers:
      - image: db
        name: main-0
      priority: 0
    status:
      qosClass: Burstable
  - metadata:
      name: pod-29
      namespace: default
      uid: pod-29
    spec:
      containers:
      - image: db
        name: main-0
      priority: 0
    status:
      qosClass: Burstable
  - metadata:
      name: pod-30
      namespace: default
      uid: pod-30
    spec:
      containers:
      - image: db
        name: main-0
      priority: 0
    status:
      qosClass: Burstable
  - metadata:
      name: pod-31
      namespace: default
      uid: pod-31
    spec:
      containers:
      - image: db
        name: main-0
      priority: 0
    status:
      qosClass: Burstable
  - metadata:
      name: pod-32
      namespace: default
      uid: pod-32
    spec:
      containers:
      - image: db
        name: main-0
        restartPolicyRules:
        - action: RestartAllContainers
          exitCodes:
            operator: In
            values:
            - 42
      priority: 0
    status:
      nominatedNodeName: node-0
      qosClass: Burstable
  - metadata:
      name: pod-33
      namespace: default
      uid: pod-33
    spec:
      containers:
      - image: db
        name: main-0
        restartPolicyRules:
        - action: RestartAllContainers
          exitCodes:
            operator: In
            values:
            - 42
      priority: 0
    status:
      qosClass: Burstable
