# Two containers swap sizes: that takes 3 CPUs in total, or 4 container by container.
profile: default
steps:
- put:
  - apiVersion: v1
    kind: Node
    metadata: {name: node-a}
    status:
      allocatable: {cpu: "4", memory: 8Gi, pods: "9"}
  - apiVersion: v1
    kind: Pod
    metadata: {name: old, namespace: default}
    spec:
      nodeName: node-a
      containers:
      - {name: a, image: "web:1", resources: {requests: {cpu: "1"}}}
      - {name: b, image: "web:1", resources: {requests: {cpu: "2"}}}
    status:
      containerStatuses:
      - {name: a, resources: {requests: {cpu: "2"}}}
      - {name: b, resources: {requests: {cpu: "1"}}}
  ask:
  - metadata: {name: new, namespace: default}
    spec:
      containers: [{name: main, image: "web:1", resources: {requests: {cpu: "1"}}}]
