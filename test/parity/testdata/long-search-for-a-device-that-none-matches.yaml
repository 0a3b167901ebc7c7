# step 1: pod default/pod-117: node node-3: first rejection: 
#   Berth:          { []}
#   kube-scheduler: {DynamicResources [cannot allocate all claims]}
profile: ratio
steps:
- put:
  - apiVersion: resource.k8s.io/v1
    kind: ResourceSlice
    metadata:
      name: node-3-gpu.example.com-0
    spec:
      devices:
      - attributes:
          boardSerial:
            string: b26
          example.com/numa:
            int: 0
          firmware:
            version: 1.2.0
          gpu.example.com/linked:
            bool: false
          model:
            string: small
          uuid:
            string: u53
        capacity:
          memory:
            value: 16Gi
        name: small-0
      - attributes:
          boardSerial:
            string: b27
          example.com/numa:
            int: 0
          firmware:
            version: 1.2.0
          model:
            string: small
          uuid:
            string: u54
        capacity:
          memory:
            value: 16Gi
        name: small-1
      - attributes:
          boardSerial:
            string: b27
          example.com/numa:
            int: 1
          firmware:
            version: 1.2.0
          gpu.example.com/linked:
            bool: false
          model:
            string: small
          uuid:
            string: u55
        capacity:
          memory:
            value: 16Gi
        name: small-2
      - attributes:
          boardSerial:
            string: b28
          example.com/numa:
            int: 1
          firmware:
            version: 2.0.1
          model:
            string: small
          uuid:
            string: u56
        capacity:
          memory:
            value: 16Gi
        name: small-3
      - attributes:
          boardSerial:
            string: b28
          example.com/numa:
            int: 0
          firmware:
            version: 1.2.0
          gpu.example.com/linked:
            bool: false
          model:
            string: small
          uuid:
            string: u57
        capacity:
          memory:
            value: 16Gi
        name: small-4
      - attributes:
          boardSerial:
            string: b29
          example.com/numa:
            int: 0
          firmware:
            version: 1.2.0
          gpu.example.com/linked:
            bool: false
          model:
            string: small
          uuid:
            string: u58
        capacity:
          memory:
            value: 16Gi
        name: small-5
      driver: gpu.example.com
      nodeName: node-3
      pool:
        generation: 59
        name: node-3
        resourceSliceCount: 1
  - apiVersion: resource.k8s.io/v1
    kind: ResourceSlice
    metadata:
      name: node-3-nic.example.com-0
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
              validValues:
              - "1"
              - "4"
            value: "10"
        name: nic-1
      driver: nic.example.com
      nodeName: node-3
      pool:
        generation: 60
        name: node-3
        resourceSliceCount: 1
  - apiVersion: resource.k8s.io/v1
    kind: ResourceSlice
    metadata:
      name: fabric-a-nic.example.com-0
    spec:
      devices:
      - allowMultipleAllocations: true
        attributes:
          example.com/numa:
            int: 0
        capacity:
          bandwidth:
            value: "6"
        name: nic-0
      driver: nic.example.com
      pool:
        generation: 66
        name: fabric-a
        resourceSliceCount: 2
  - apiVersion: resource.k8s.io/v1
    kind: ResourceSlice
    metadata:
      name: fabric-a-nic.example.com-1
    spec:
      devices:
      - allowMultipleAllocations: true
        attributes:
          example.com/numa:
            int: 0
        capacity:
          bandwidth:
            requestPolicy:
              default: "2"
              validRange:
                min: "2"
                step: "2"
            value: "6"
        name: nic-1
      - allowMultipleAllocations: true
        attributes:
          example.com/numa:
            int: 1
        capacity:
          bandwidth:
            requestPolicy:
              default: "1"
              validValues:
              - "1"
              - "4"
            value: "10"
        name: nic-2
      - allowMultipleAllocations: true
        attributes:
          example.com/numa:
            int: 1
        capacity:
          bandwidth:
            value: "6"
        name: nic-3
      driver: nic.example.com
      nodeSelector:
        nodeSelectorTerms:
        - matchFields:
          - key: metadata.name
            operator: NotIn
            values:
            - node-0
      pool:
        generation: 66
        name: fabric-a
        resourceSliceCount: 2
  - apiVersion: resource.k8s.io/v1
    kind: ResourceSlice
    metadata:
      name: remote-nic.example.com-0
    spec:
      devices:
      - allowMultipleAllocations: true
        attributes:
          example.com/numa:
            int: 0
        bindsToNode: true
        capacity:
          bandwidth:
            requestPolicy:
              default: "1"
              validRange:
                min: "1"
                step: 500m
            value: "6"
        name: nic-0
      driver: nic.example.com
      nodeSelector:
        nodeSelectorTerms:
        - matchFields:
          - key: metadata.name
            operator: NotIn
            values:
            - node-2
      pool:
        generation: 67
        name: remote
        resourceSliceCount: 2
  - apiVersion: resource.k8s.io/v1
    kind: ResourceSlice
    metadata:
      name: remote-nic.example.com-1
    spec:
      devices:
      - allowMultipleAllocations: true
        attributes:
          example.com/numa:
            int: 0
        capacity:
          bandwidth:
            requestPolicy:
              default: "2"
              validRange:
                min: "2"
                step: "2"
            value: "10"
        name: nic-1
      - allowMultipleAllocations: true
        attributes:
          example.com/numa:
            int: 1
        capacity:
          bandwidth:
            requestPolicy:
              default: "1"
              validRange:
                min: "1"
                step: 500m
            value: "10"
        name: nic-2
      driver: nic.example.com
      nodeSelector:
        nodeSelectorTerms:
        - matchFields:
          - key: metadata.name
            operator: NotIn
            values:
            - node-0
      pool:
        generation: 67
        name: remote
        resourceSliceCount: 2
  - apiVersion: resource.k8s.io/v1
    kind: ResourceClaimTemplate
    metadata:
      name: one
      namespace: default
    spec:
      metadata: {}
      spec:
        devices:
          requests:
          - firstAvailable:
            - count: 1
              deviceClassName: any
              name: a0
            - count: 1
              deviceClassName: big
              name: a1
            - count: 2
              deviceClassName: big
              name: a2
            name: r0
          - exactly:
              capacity:
                requests:
                  bandwidth: "3"
              count: 1
              deviceClassName: nic
            name: r1
          - firstAvailable:
            - capacity:
                requests:
                  bandwidth: 1200m
              count: 2
              deviceClassName: nic
              name: a0
            - count: 1
              deviceClassName: any
              name: a1
            name: r2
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
              count: 1
              deviceClassName: gpu
              selectors:
              - cel:
                  expression: device.attributes["gpu.example.com"].exists(name, name
                    == "linked")
            name: r0
          - exactly:
              count: 1
              deviceClassName: gpu
            name: r1
          - exactly:
              capacity:
                requests:
                  memory: 20Gi
              deviceClassName: big
            name: r2
- ask:
  - metadata:
      name: pod-117
      namespace: default
      ownerReferences:
      - apiVersion: apps/v1
        controller: true
        kind: ReplicaSet
        name: cache
        uid: owner
      uid: pod-117
    spec:
      containers:
      - image: db
        name: main-0
      priority: 0
      resourceClaims:
      - name: own0
        resourceClaimTemplateName: one
      - name: own1
        resourceClaimTemplateName: two
    status:
      qosClass: Burstable
  put:
  - apiVersion: v1
    kind: Node
    metadata:
      name: node-3
    spec: {}
    status:
      allocatable:
        pods: "110"
  - apiVersion: resource.k8s.io/v1
    kind: DeviceClass
    metadata:
      name: gpu
    spec:
      selectors:
      - cel:
          expression: device.driver == "gpu.example.com"
  - apiVersion: resource.k8s.io/v1
    kind: DeviceClass
    metadata:
      name: big
    spec:
      selectors:
      - cel:
          expression: device.driver == "gpu.example.com"
      - cel:
          expression: device.attributes["gpu.example.com"].model == "big"
  - apiVersion: resource.k8s.io/v1
    kind: DeviceClass
    metadata:
      name: nic
    spec:
      selectors:
      - cel:
          expression: device.driver == "nic.example.com"
  - apiVersion: resource.k8s.io/v1
    kind: DeviceClass
    metadata:
      name: any
    spec: {}
