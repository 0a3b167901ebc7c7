# A pod that is shrinking from 3 CPUs to 1 still has them.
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
      containers: [{name: main, image: "web:1"}]
      resources: {requests: {cpu: "1"}}
    status:
      resources: {requests: {cpu: "3"}}
  ask:
  - metadata: {name: new, namespace: default}
    spec:
      containers: [{name: main, image: "web:1", resources: {requests: {cpu: "2"}}}]
