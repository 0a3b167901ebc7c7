# NodeResourcesFit filters by pod-level requests, but scores by the containers' alone.
profile: default
steps:
- put:
  - apiVersion: v1
    kind: Node
    metadata:
      name: node-6
    spec: {}
    status:
      allocatable:
        memory: 4193067Ki
        pods: "3"
- ask:
  - metadata:
      name: pod-122
      namespace: default
      uid: pod-122
    spec:
      containers:
      - image: web:1
        name: main-0
      priority: 10
      resources:
        requests:
          memory: 2Gi
    status:
      qosClass: Burstable
