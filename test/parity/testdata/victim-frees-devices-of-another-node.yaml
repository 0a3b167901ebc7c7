# step 1: pod default/pod-233: victims: 
#   Berth:          {node-1 [default/pod-36]}
#   kube-scheduler: map[node-8:[default/pod-10]]
profile: default
steps:
- put:
  - apiVersion: v1
    kind: Node
    metadata:
      name: node-1
    spec: {}
    status:
      allocatable:
        pods: "110"
  - apiVersion: v1
    kind: Node
    metadata:
      name: node-3
    spec: {}
    status:
      allocatable:
        memory: 4193067Ki
        pods: "110"
  - apiVersion: v1
    kind: Node
    metadata:
      name: node-8
    spec: {}
    status:
      allocatable:
        pods: "5"
  - apiVersion: v1
    kind: Pod
    metadata:
      name: pod-10
      namespace: default
      uid: pod-10
    spec:
      containers:
      - image: tiny:1
        name: main-0
        ports:
        - containerPort: 80
          hostIP: 10.0.0.1
          hostPort: 80
          protocol: TCP
      nodeName: node-8
      priority: 100
      schedulerName: default-scheduler
    status:
      phase: Running
      qosClass: Burstable
      startTime: "2025-01-08T01:26:51Z"
  - apiVersion: v1
    kind: Pod
    metadata:
      name: pod-23
      namespace: default
      uid: pod-23
    spec:
      containers:
      - image: registry.example.com:5000/model
        name: main-0
        resources:
          requests:
            memory: 1105Mi
      - image: web:2
        name: main-1
        resources:
          requests:
            memory: 2560Mi
      nodeName: node-3
      priority: 10
      schedulerName: default-scheduler
    status:
      phase: Running
      qosClass: Burstable
      startTime: "2025-01-07T19:53:44Z"
  - apiVersion: v1
    kind: Pod
    metadata:
      name: pod-36
      namespace: default
      uid: pod-36
    spec:
      containers:
      - image: registry.example.com:5000/model
        name: main-0
        ports:
        - containerPort: 80
          hostIP: 0.0.0.0
          hostPort: 80
      nodeName: node-1
      priority: 100
      schedulerName: default-scheduler
    status:
      phase: Running
      qosClass: Burstable
      startTime: "2025-01-06T21:40:37Z"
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
  - apiVersion: resource.k8s.io/v1
    kind: ResourceSlice
    metadata:
      name: node-1-gpu.example.com-0
    spec:
      driver: gpu.example.com
      nodeName: node-1
      pool:
        generation: 113
        name: node-1
        resourceSliceCount: 2
      sharedCounters:
      - counters:
          cores:
            value: "4"
        name: card
  - apiVersion: resource.k8s.io/v1
    kind: ResourceSlice
    metadata:
      name: node-1-gpu.example.com-1
    spec:
      devices:
      - attributes:
          boardSerial:
            string: b53
          example.com/numa:
            int: 0
          firmware:
            version: 1.2.0
          gpu.example.com/linked:
            bool: true
          model:
            string: big
          uuid:
            string: u107
        capacity:
          memory:
            value: 80Gi
        consumesCounters:
        - counterSet: card
          counters:
            cores:
              value: "2"
        name: part-big-0
      - attributes:
          boardSerial:
            string: b54
          example.com/numa:
            int: 0
          firmware:
            version: 1.2.0
          gpu.example.com/linked:
            bool: true
          model:
            string: big
          uuid:
            string: u108
        capacity:
          memory:
            value: 80Gi
        consumesCounters:
        - counterSet: card
          counters:
            cores:
              value: "4"
        name: part-big-1
      - attributes:
          boardSerial:
            string: b54
          example.com/numa:
            int: 1
          firmware:
            version: 1.2.0
          gpu.example.com/linked:
            bool: true
          model:
            string: big
          uuid:
            string: u109
        capacity:
          memory:
            value: 80Gi
        consumesCounters:
        - counterSet: card
          counters:
            cores:
              value: "2"
        name: part-big-2
      - attributes:
          boardSerial:
            string: b55
          example.com/numa:
            int: 1
          firmware:
            version: 1.2.0
          gpu.example.com/linked:
            bool: true
          model:
            string: big
          uuid:
            string: u110
        capacity:
          memory:
            value: 80Gi
        consumesCounters:
        - counterSet: card
          counters:
            cores:
              value: "1"
        name: part-big-3
      - attributes:
          boardSerial:
            string: b55
          example.com/numa:
            int: 0
          firmware:
            version: 2.0.1
          gpu.example.com/linked:
            bool: true
          model:
            string: big
          uuid:
            string: u111
        capacity:
          memory:
            value: 80Gi
        consumesCounters:
        - counterSet: card
          counters:
            cores:
              value: "1"
        name: part-big-4
      - attributes:
          boardSerial:
            string: b56
          example.com/numa:
            int: 0
          firmware:
            version: 2.0.1
          gpu.example.com/linked:
            bool: true
          model:
            string: big
          uuid:
            string: u112
        capacity:
          memory:
            value: 80Gi
        consumesCounters:
        - counterSet: card
          counters:
            cores:
              value: "1"
        name: part-big-5
      driver: gpu.example.com
      nodeName: node-1
      pool:
        generation: 113
        name: node-1
        resourceSliceCount: 2
  - apiVersion: resource.k8s.io/v1
    kind: ResourceSlice
    metadata:
      name: node-3-gpu.example.com-0
    spec:
      driver: gpu.example.com
      nodeName: node-3
      pool:
        generation: 129
        name: node-3
        resourceSliceCount: 2
      sharedCounters:
      - counters:
          cores:
            value: "4"
        name: card
  - apiVersion: resource.k8s.io/v1
    kind: ResourceSlice
    metadata:
      name: node-3-gpu.example.com-1
    spec:
      devices:
      - attributes:
          boardSerial:
            string: b62
          example.com/numa:
            int: 0
          firmware:
            version: 1.2.0
          gpu.example.com/linked:
            bool: false
          model:
            string: small
          uuid:
            string: u125
        capacity:
          memory:
            value: 16Gi
        consumesCounters:
        - counterSet: card
          counters:
            cores:
              value: "1"
        name: part-small-0
      - attributes:
          boardSerial:
            string: b63
          example.com/numa:
            int: 0
          firmware:
            version: 1.2.0
          gpu.example.com/linked:
            bool: false
          model:
            string: small
          uuid:
            string: u126
        capacity:
          memory:
            value: 16Gi
        consumesCounters:
        - counterSet: card
          counters:
            cores:
              value: "4"
        name: part-small-1
      - attributes:
          boardSerial:
            string: b63
          example.com/numa:
            int: 1
          firmware:
            version: 1.2.0
          gpu.example.com/linked:
            bool: false
          model:
            string: small
          uuid:
            string: u127
        capacity:
          memory:
            value: 16Gi
        consumesCounters:
        - counterSet: card
          counters:
            cores:
              value: "2"
        name: part-small-2
      - attributes:
          boardSerial:
            string: b64
          example.com/numa:
            int: 1
          firmware:
            version: 2.0.1
          gpu.example.com/linked:
            bool: false
          model:
            string: small
          uuid:
            string: u128
        capacity:
          memory:
            value: 16Gi
        consumesCounters:
        - counterSet: card
          counters:
            cores:
              value: "1"
        name: part-small-3
      driver: gpu.example.com
      nodeName: node-3
      pool:
        generation: 129
        name: node-3
        resourceSliceCount: 2
  - apiVersion: resource.k8s.io/v1
    kind: ResourceSlice
    metadata:
      name: node-8-gpu.example.com-0
    spec:
      driver: gpu.example.com
      nodeName: node-8
      pool:
        generation: 170
        name: node-8
        resourceSliceCount: 2
      sharedCounters:
      - counters:
          cores:
            value: "4"
        name: card
  - apiVersion: resource.k8s.io/v1
    kind: ResourceSlice
    metadata:
      name: node-8-gpu.example.com-1
    spec:
      devices:
      - attributes:
          boardSerial:
            string: b84
          example.com/numa:
            int: 0
          firmware:
            version: 1.2.0
          gpu.example.com/linked:
            bool: false
          model:
            string: small
          uuid:
            string: u168
        capacity:
          memory:
            value: 16Gi
        consumesCounters:
        - counterSet: card
          counters:
            cores:
              value: "1"
        name: part-small-0
      - attributes:
          boardSerial:
            string: b84
          example.com/numa:
            int: 0
          firmware:
            version: 1.2.0
          gpu.example.com/linked:
            bool: false
          model:
            string: small
          uuid:
            string: u169
        capacity:
          memory:
            value: 16Gi
        consumesCounters:
        - counterSet: card
          counters:
            cores:
              value: "1"
        name: part-small-1
      driver: gpu.example.com
      nodeName: node-8
      pool:
        generation: 170
        name: node-8
        resourceSliceCount: 2
  - apiVersion: resource.k8s.io/v1
    kind: ResourceClaimTemplate
    metadata:
      name: three
      namespace: default
    spec:
      metadata: {}
      spec:
        devices:
          constraints:
          - matchAttribute: gpu.example.com/firmware
          requests:
          - firstAvailable:
            - count: 3
              deviceClassName: gpu
              name: a0
            - deviceClassName: nic
              name: a1
            - count: 1
              deviceClassName: any
              name: a2
            name: r0
  - apiVersion: resource.k8s.io/v1
    kind: ResourceClaim
    metadata:
      name: taken-211
      namespace: default
      ownerReferences:
      - apiVersion: v1
        controller: true
        kind: Pod
        name: pod-23
        uid: pod-23
    spec:
      devices:
        requests:
        - exactly:
            count: 2
            deviceClassName: any
          name: r0
    status:
      allocation:
        devices:
          results:
          - device: part-small-0
            driver: gpu.example.com
            pool: node-8
            request: r0
          - device: part-small-1
            driver: gpu.example.com
            pool: node-8
            request: r0
      reservedFor:
      - name: pod-23
        resource: pods
        uid: pod-23
- ask:
  - metadata:
      name: pod-232
      namespace: default
      uid: pod-232
    spec:
      containers:
      - image: db:latest
        name: main-0
        ports:
        - containerPort: 80
          hostPort: 80
      initContainers:
      - image: db:latest
        name: init-0
        resources:
          requests:
            memory: 768Mi
      priority: 1000
      resourceClaims:
      - name: own0
        resourceClaimTemplateName: three
    status:
      qosClass: Burstable
  - metadata:
      name: pod-233
      namespace: default
      uid: pod-233
    spec:
      containers:
      - image: db:latest
        name: main-0
        ports:
        - containerPort: 80
          hostPort: 80
      priority: 1000
      resourceClaims:
      - name: own0
        resourceClaimTemplateName: three
    status:
      qosClass: Burstable
