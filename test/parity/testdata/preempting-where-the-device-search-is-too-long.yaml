# Ten devices are asked for and nine exist, which takes a long search to find out. Only preemption comes to
# the node, and Berth must say there too that it does not know.
profile: default
steps:
- put:
  - apiVersion: v1
    kind: Node
    metadata:
      name: node-69
    spec: {}
    status:
      allocatable:
        cpu: 3890m
        pods: "3"
  - apiVersion: v1
    kind: Pod
    metadata:
      name: pod-142
      namespace: team-b
      uid: pod-142
    spec:
      containers:
      - image: db
        name: main-0
      initContainers:
      - image: registry.example.com:5000/model
        name: init-2
        resources:
          limits:
            cpu: "2"
            memory: 1026Mi
      nodeName: node-69
      overhead:
        cpu: 250m
      priority: -5
      schedulerName: default-scheduler
    status:
      phase: Running
      qosClass: Burstable
      startTime: "2025-01-02T01:02:23Z"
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
    kind: DeviceClass
    metadata:
      name: any
    spec: {}
  - apiVersion: resource.k8s.io/v1
    kind: ResourceSlice
    metadata:
      name: node-69-gpu.example.com-0
    spec:
      devices:
      - attributes:
          boardSerial:
            string: b313
          example.com/numa:
            int: 0
          firmware:
            version: 2.0.1
          gpu.example.com/linked:
            bool: false
          model:
            string: small
          uuid:
            string: u626
        capacity:
          memory:
            value: 16Gi
        name: small-0
      - attributes:
          boardSerial:
            string: b313
          example.com/numa:
            int: 0
          firmware:
            version: 1.2.0
          gpu.example.com/linked:
            bool: false
          model:
            string: small
          uuid:
            string: u627
        capacity:
          memory:
            value: 16Gi
        name: small-1
      - attributes:
          boardSerial:
            string: b314
          example.com/numa:
            int: 1
          firmware:
            version: 1.2.0
          gpu.example.com/linked:
            bool: false
          model:
            string: small
          uuid:
            string: u628
        capacity:
          memory:
            value: 16Gi
        name: small-2
      - attributes:
          boardSerial:
            string: b314
          example.com/numa:
            int: 1
          firmware:
            version: 1.2.0
          gpu.example.com/linked:
            bool: false
          model:
            string: small
          uuid:
            string: u629
        capacity:
          memory:
            value: 16Gi
        name: small-3
      driver: gpu.example.com
      nodeName: node-69
      pool:
        generation: 630
        name: node-69
        resourceSliceCount: 1
  - apiVersion: resource.k8s.io/v1
    kind: ResourceSlice
    metadata:
      name: node-69-nic.example.com-0
    spec:
      devices:
      - attributes:
          example.com/numa:
            int: 0
        name: nic-0
      - attributes:
          example.com/numa:
            int: 1
        name: nic-1
      driver: nic.example.com
      nodeName: node-69
      pool:
        generation: 631
        name: node-69
        resourceSliceCount: 1
  - apiVersion: resource.k8s.io/v1
    kind: ResourceSlice
    metadata:
      name: remote-gpu.example.com-0
    spec:
      allNodes: true
      devices:
      - attributes:
          boardSerial:
            string: b332
          example.com/numa:
            int: 0
          firmware:
            version: 1.2.0
          gpu.example.com/linked:
            bool: true
          model:
            string: big
          uuid:
            string: u664
        capacity:
          memory:
            value: 80Gi
        name: big-0
      - attributes:
          boardSerial:
            string: b332
          example.com/numa:
            int: 0
          firmware:
            version: 2.0.1
          gpu.example.com/linked:
            bool: true
          model:
            string: big
          uuid:
            string: u665
        capacity:
          memory:
            value: 80Gi
        name: big-1
      - attributes:
          boardSerial:
            string: b333
          example.com/numa:
            int: 1
          firmware:
            version: 1.2.0
          gpu.example.com/linked:
            bool: true
          model:
            string: big
          uuid:
            string: u666
        bindingConditions:
        - Attached
        bindingFailureConditions:
        - Failed
        capacity:
          memory:
            value: 80Gi
        name: big-2
      driver: gpu.example.com
      pool:
        generation: 667
        name: remote
        resourceSliceCount: 1
  - apiVersion: resource.k8s.io/v1
    kind: ResourceClaim
    metadata:
      name: common
      namespace: default
    spec:
      devices:
        constraints:
        - matchAttribute: example.com/numa
        requests:
        - exactly:
            count: 2
            deviceClassName: any
          name: r0
    status: {}
- put:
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
          - exactly:
              count: 2
              deviceClassName: any
            name: r0
          - firstAvailable:
            - count: 1
              deviceClassName: gpu
              name: a0
              selectors:
              - cel:
                  expression: device.capacity["gpu.example.com"].memory.compareTo(quantity("40Gi"))
                    >= 0
            - deviceClassName: gpu
              name: a1
            - count: 1
              deviceClassName: gpu
              name: a2
              selectors:
              - cel:
                  expression: '"linked" in device.attributes["gpu.example.com"]'
            name: r1
          - exactly:
              count: 1
              deviceClassName: any
            name: r2
- ask:
  - metadata:
      name: pod-821
      namespace: default
      uid: pod-821
    spec:
      containers:
      - image: web@sha256:0123
        name: main-0
        resources:
          requests:
            cpu: 500m
      initContainers:
      - image: web:1
        name: init-1
        resources:
          requests:
            cpu: 1250m
        restartPolicy: Always
      priority: 100
      resourceClaims:
      - name: own0
        resourceClaimTemplateName: one
      - name: own1
        resourceClaimTemplateName: one
      - name: shared
        resourceClaimName: common
    status:
      qosClass: Burstable
