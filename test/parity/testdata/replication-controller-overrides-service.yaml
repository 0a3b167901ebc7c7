# For default spreading, a ReplicationController's selector replaces a Service's value
# for the same label.
profile: ratio
steps:
- put:
  - apiVersion: v1
    kind: Node
    metadata:
      labels:
        topology.kubernetes.io/zone: eu-west-b
      name: node-8
    spec: {}
    status:
      allocatable:
        pods: "110"
  - apiVersion: v1
    kind: Service
    metadata:
      name: web
      namespace: default
    spec:
      selector:
        tier: front
    status:
      loadBalancer: {}
  - apiVersion: v1
    kind: ReplicationController
    metadata:
      name: db
      namespace: default
    spec:
      selector:
        app: db
        tier: back
      template:
        metadata: {}
        spec:
          containers: null
    status:
      replicas: 0
  - apiVersion: v1
    kind: Pod
    metadata:
      labels:
        app: db
        tier: back
      name: pod-7
      namespace: default
      ownerReferences:
      - apiVersion: apps/v1
        controller: true
        kind: StatefulSet
        name: db
        uid: owner
      uid: pod-7
    spec:
      containers:
      - image: db
        name: main-0
      nodeName: node-8
      priority: 10
    status:
      phase: Running
      qosClass: Burstable
      startTime: "2025-01-09T21:53:28Z"
- ask:
  - metadata:
      labels:
        tier: front
      name: pod-275
      namespace: default
      ownerReferences:
      - apiVersion: v1
        controller: true
        kind: ReplicationController
        name: db
        uid: owner
      uid: pod-275
    spec:
      containers:
      - image: registry.example.com:5000/model
        name: main-0
      priority: 100
    status:
      qosClass: Burstable
  put:
  - apiVersion: v1
    kind: Node
    metadata:
      labels:
        kubernetes.io/hostname: node-59
      name: node-54
    spec: {}
    status:
      allocatable:
        pods: "110"
