# A preemptor takes back its node from less important pods that were promised it,
# so that the last pod here finds the room that was kept for one.
profile: default
steps:
- put:
  - apiVersion: v1
    kind: Node
    metadata: {name: node-0}
    status:
      allocatable: {cpu: "4", pods: "10"}
  - apiVersion: v1
    kind: Pod
    metadata: {name: victim, namespace: default, uid: victim}
    spec:
      nodeName: node-0
      priority: 0
      containers: [{name: main, image: db, resources: {requests: {cpu: "3"}}}]
    status: {phase: Running, qosClass: Burstable, startTime: "2025-01-01T00:00:00Z"}
  - apiVersion: v1
    kind: Pod
    metadata: {name: nominee, namespace: default, uid: nominee}
    spec:
      priority: 10
      containers: [{name: main, image: db, resources: {requests: {cpu: "2"}}}]
    status: {nominatedNodeName: node-0, qosClass: Burstable}
  ask:
  - metadata: {name: preemptor, namespace: default, uid: preemptor}
    spec:
      priority: 100
      containers: [{name: main, image: db, resources: {requests: {cpu: "2"}}}]
    status: {qosClass: Burstable}
  - metadata: {name: last, namespace: default, uid: last}
    spec:
      priority: 5
      containers: [{name: main, image: db, resources: {requests: {cpu: "2"}}}]
    status: {qosClass: Burstable}
