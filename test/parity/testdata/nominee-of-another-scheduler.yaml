# step 1: pod default/pod-102: node node-4: first rejection: 
#   Berth:          {NodeResourcesFit [Too many pods Insufficient cpu]}
#   kube-scheduler: {NodeResourcesFit [Too many pods]}
profile: rearranged
steps:
- put:
  - apiVersion: v1
    kind: Node
    metadata:
      name: node-4
    spec: {}
    status:
      allocatable:
        cpu: "2"
  - apiVersion: resource.k8s.io/v1
    kind: DeviceClass
    metadata:
      name: gpu
    spec:
      extendedResourceName: example.com/gpu
      selectors:
      - cel:
          expression: device.driver == "gpu.example.com"
  - apiVersion: resource.k8s.io/v1
    kind: ResourceClaimTemplate
    metadata:
      name: one
      namespace: default
    spec:
      metadata: {}
      spec:
        devices:
          constraints:
          - matchAttribute: gpu.example.com/boardSerial
          requests:
          - exactly:
              count: 1
              deviceClassName: gpu
            name: r0
- ask:
  - metadata:
      name: pod-102
      namespace: default
      ownerReferences:
      - apiVersion: apps/v1
        controller: true
        kind: StatefulSet
        name: cache
        uid: owner
      uid: pod-102
    spec:
      containers:
      - image: registry.example.com:5000/model
        name: main-0
        resources:
          requests:
            cpu: 1052m
      priority: 0
      resourceClaims:
      - name: own0
        resourceClaimTemplateName: one
    status:
      qosClass: Burstable
  put:
  - apiVersion: v1
    kind: Pod
    metadata:
      name: pod-100
      namespace: default
      uid: pod-100
    spec:
      containers:
      - image: tiny:1
        name: main-0
        resources:
          requests:
            cpu: "2"
      priority: 100
      resourceClaims:
      - name: own0
        resourceClaimTemplateName: three
      schedulerName: second-scheduler
    status:
      nominatedNodeName: node-4
      qosClass: Burstable
      resourceClaimStatuses:
      - name: own0
        resourceClaimName: made-101
