# The node scores 75 for how even it is left, and from 1.36 on 62 for the change.
profile: default
steps:
- put:
  - apiVersion: v1
    kind: Node
    metadata: {name: node-a}
    status:
      allocatable: {cpu: "4", memory: 8Gi, pods: "9"}
  ask:
  - metadata: {name: new, namespace: default}
    spec:
      containers: [{name: main, image: "web:1", resources: {requests: {cpu: "2"}}}]
