# The node has room for one volume, and does not say that it has migrated the plugin.
profile: default
steps:
- put:
  - apiVersion: v1
    kind: Node
    metadata: {name: node-a}
    status:
      allocatable: {cpu: "4", memory: 8Gi, pods: "9"}
  - apiVersion: storage.k8s.io/v1
    kind: CSINode
    metadata: {name: node-a}
    spec:
      drivers: [{name: pxd.portworx.com, nodeID: a, allocatable: {count: 1}}]
  ask:
  - metadata: {name: new, namespace: default}
    spec:
      containers: [{name: main, image: "web:1"}]
      volumes:
      - {name: a, portworxVolume: {volumeID: vol-a}}
      - {name: b, portworxVolume: {volumeID: vol-b}}
