# A share goes in whole steps: DRAFractionalCapacityRange is off unless --min-compatibility-version is 1.37.
profile: rearranged
steps:
- put:
  - apiVersion: v1
    kind: Node
    metadata:
      name: node-24
    spec: {}
    status:
      allocatable:
        pods: "5"
  - apiVersion: resource.k8s.io/v1
    kind: DeviceClass
    metadata:
      name: nic
    spec:
      selectors:
      - cel:
          expression: device.driver == "nic.example.com"
  - apiVersion: resource.k8s.io/v1
    kind: ResourceSlice
    metadata:
      name: node-24-nic.example.com-0
    spec:
      devices:
      - allowMultipleAllocations: true
        attributes:
          example.com/numa:
            int: 1
        capacity:
          bandwidth:
            value: "10"
        name: nic-0
      - allowMultipleAllocations: true
        attributes:
          example.com/numa:
            int: 0
        capacity:
          bandwidth:
            requestPolicy:
              default: "1"
              validRange:
                min: "1"
                step: 500m
            value: "6"
        name: nic-1
      driver: nic.example.com
      nodeName: node-24
      pool:
        generation: 270
        name: node-24
        resourceSliceCount: 1
  - apiVersion: resource.k8s.io/v1
    kind: ResourceClaim
    metadata:
      name: taken-517
      namespace: default
      ownerReferences:
      - apiVersion: v1
        controller: true
        kind: Pod
        name: pod-11
        uid: pod-11
    spec:
      devices:
        requests:
        - exactly:
            deviceClassName: gpu
            selectors:
            - cel:
                expression: device.attributes["gpu.example.com"]["model"] != "big"
                  && device.attributes["example.com"].numa == 0
          name: r0
    status:
      allocation:
        devices:
          results:
          - consumedCapacity:
              bandwidth: "3"
            device: nic-1
            driver: nic.example.com
            pool: node-24
            request: r0
            shareID: "518"
          - consumedCapacity:
              bandwidth: "2"
            device: nic-0
            driver: nic.example.com
            pool: node-24
            request: r0
            shareID: "519"
      reservedFor:
      - name: pod-11
        resource: pods
        uid: pod-11
- put:
  - apiVersion: resource.k8s.io/v1
    kind: ResourceClaimTemplate
    metadata:
      name: two
      namespace: default
    spec:
      metadata: {}
      spec:
        devices:
          requests:
          - exactly:
              capacity:
                requests:
                  bandwidth: 1200m
              count: 2
              deviceClassName: nic
            name: r0
- ask:
  - metadata:
      name: pod-646
      namespace: default
      uid: pod-646
    spec:
      containers:
      - image: web@sha256:0123
        name: main-0
      priority: 0
      resourceClaims:
      - name: own0
        resourceClaimTemplateName: two
    status:
      qosClass: Burstable
  - metadata:
      name: pod-647
      namespace: default
      uid: pod-647
    spec:
      containers:
      - image: web@sha256:0123
        name: main-0
      priority: 0
      resourceClaims:
      - name: own0
        resourceClaimTemplateName: two
    status:
      qosClass: Burstable
