# The plugin that rejects a pod's nominated node is also named for the nodes that
# matchFields left out.
profile: default
steps:
- put:
  - apiVersion: v1
    kind: Node
    metadata:
      name: node-4
    spec: {}
    status:
      allocatable:
        vendor.io/fpga: "0"
  - apiVersion: v1
    kind: Node
    metadata:
      name: node-5
    spec:
      taints:
      - effect: NoExecute
        key: dedicated
        value: x
    status:
      allocatable:
        pods: "3"
- ask:
  - metadata:
      name: pod-48
      namespace: default
      uid: pod-48
    spec:
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchExpressions:
              - key: topology.kubernetes.io/zone
                operator: NotIn
                values:
                - c
                - b
              matchFields:
              - key: metadata.name
                operator: In
                values:
                - node-3
      containers:
      - image: web@sha256:0123
        name: main-0
      priority: 0
    status:
      nominatedNodeName: node-5
      qosClass: Burstable
