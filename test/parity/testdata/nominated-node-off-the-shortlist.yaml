# A pod's nominated node goes through the filters even if matchFields leaves it out.
profile: ratio
steps:
- put:
  - apiVersion: v1
    kind: Node
    metadata:
      name: node-6
    spec: {}
    status:
      allocatable:
        vendor.io/fpga: "6"
- ask:
  - metadata:
      name: pod-65
      namespace: default
      uid: pod-65
    spec:
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchFields:
              - key: metadata.name
                operator: In
                values:
                - node-4
      containers:
      - image: db
        name: main-0
      priority: 0
    status:
      nominatedNodeName: node-6
      qosClass: Burstable
