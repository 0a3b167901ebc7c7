# The same bytes are worth half as much once the volume counts as an image.
profile: default
steps:
- put:
  - apiVersion: v1
    kind: Node
    metadata: {name: node-a}
    status:
      allocatable: {cpu: "4", memory: 8Gi, pods: "9"}
      images: [{names: ["model:1"], sizeBytes: 800000000}]
  ask:
  - metadata: {name: new, namespace: default}
    spec:
      containers: [{name: main, image: "web:1"}]
      volumes: [{name: model, image: {reference: "model:1"}}]
