# Preemption that ends in an error of the device allocator leaves the pod its nomination.
profile: default
steps:
- put:
  - apiVersion: v1
    kind: Node
    metadata:
      name: node-10
    spec: {}
    status:
      allocatable:
        ephemeral-storage: 11Gi
        memory: 15999123Ki
        pods: "5"
  - apiVersion: v1
    kind: Pod
    metadata:
      name: pod-52
      namespace: default
      uid: pod-52
    spec:
      containers:
      - image: tiny:1
        name: main-0
        resources:
          limits:
            memory: 768Mi
            vendor.io/fpga: "0"
          requests:
            ephemeral-storage: 6665Mi
      nodeName: node-10
      priority: -5
      schedulerName: default-scheduler
    status:
      phase: Running
      qosClass: Burstable
      startTime: "2025-01-09T13:34:13Z"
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
      extendedResourceName: vendor.io/fpga
      selectors:
      - cel:
          expression: device.driver == "nic.example.com"
  - apiVersion: resource.k8s.io/v1
    kind: ResourceSlice
    metadata:
      name: node-10-gpu.example.com-1
    spec:
      devices:
      - attributes:
          boardSerial:
            string: b64
          example.com/numa:
            int: 0
          firmware:
            version: 1.2.0
          gpu.example.com/linked:
            bool: true
          model:
            string: big
          uuid:
            string: u128
        capacity:
          memory:
            value: 80Gi
        name: big-0
      driver: gpu.example.com
      nodeName: node-10
      pool:
        generation: 130
        name: node-10
        resourceSliceCount: 2
- put:
  - apiVersion: v1
    kind: Node
    metadata:
      name: node-0
    spec: {}
    status:
      allocatable:
        vendor.io/fpga: "3"
- put:
  - apiVersion: resource.k8s.io/v1
    kind: ResourceClaim
    metadata:
      name: joint
      namespace: team-a
    spec:
      devices:
        constraints:
        - matchAttribute: gpu.example.com/firmware
        requests:
        - firstAvailable:
          - count: 1
            deviceClassName: gpu
            name: a0
          - allocationMode: All
            deviceClassName: big
            name: a1
          name: r2
    status: {}
- ask:
  - metadata:
      name: pod-230
      namespace: team-a
      uid: pod-230
    spec:
      containers:
      - image: web@sha256:0123
        name: main-0
        resources:
          limits:
            example.com/gpu: "2"
          requests:
            ephemeral-storage: 7536Mi
      initContainers:
      - image: web:1
        name: init-0
        resources:
          limits:
            vendor.io/fpga: "2"
          requests:
            memory: 512Mi
        restartPolicy: Always
      priority: 0
      resourceClaims:
      - name: shared
        resourceClaimName: joint
    status:
      nominatedNodeName: node-0
      qosClass: Burstable
  - metadata:
      name: pod-231
      namespace: team-a
      uid: pod-231
    spec:
      containers:
      - image: web@sha256:0123
        name: main-0
        resources:
          limits:
            example.com/gpu: "2"
          requests:
            ephemeral-storage: 7536Mi
      initContainers:
      - image: web:1
        name: init-0
        resources:
          limits:
            vendor.io/fpga: "2"
          requests:
            memory: 512Mi
        restartPolicy: Always
      priority: 0
      resourceClaims:
      - name: shared
        resourceClaimName: joint
    status:
      qosClass: Burstable
