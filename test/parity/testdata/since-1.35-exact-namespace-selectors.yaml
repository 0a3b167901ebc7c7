# In 1.34, NotIn selects even the namespace that it names.
profile: default
steps:
- put:
  - apiVersion: v1
    kind: Node
    metadata: {name: node-a, labels: {rack: r0}}
    status:
      allocatable: {cpu: "4", memory: 8Gi, pods: "9"}
  - apiVersion: v1
    kind: Namespace
    metadata: {name: team-a, labels: {stage: test}}
  - apiVersion: v1
    kind: Pod
    metadata: {name: old, namespace: team-a}
    spec:
      nodeName: node-a
      containers: [{name: main, image: "web:1"}]
  ask:
  - metadata: {name: new, namespace: default}
    spec:
      containers: [{name: main, image: "web:1"}]
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
          - topologyKey: rack
            labelSelector: {}
            namespaceSelector: {matchExpressions: [{key: stage, operator: NotIn, values: [test]}]}
