# A healthy service: one replica in each zone.
apiVersion: apps/v1
kind: Deployment
metadata: {name: api, namespace: shop}
spec:
  replicas: 3
  selector:
    matchLabels: {app: api}
  template:
    metadata:
      labels: {app: api}
    spec:
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: topology.kubernetes.io/zone
          whenUnsatisfiable: DoNotSchedule
          labelSelector:
            matchLabels: {app: api}
      containers:
        - name: api
          image: registry.example/shop/api:2.4.1
          resources:
            requests: {cpu: "1", memory: 2Gi}
---
apiVersion: v1
kind: Service
metadata: {name: api, namespace: shop}
spec:
  selector: {app: api}
  ports:
    - {port: 80, targetPort: 8080}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  name: api-7d9c5b6f48
  namespace: shop
  ownerReferences:
    - {apiVersion: apps/v1, kind: Deployment, name: api, controller: true}
spec:
  replicas: 3
  selector:
    matchLabels: {app: api, pod-template-hash: 7d9c5b6f48}
  template:
    metadata:
      labels: {app: api, pod-template-hash: 7d9c5b6f48}
    spec:
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: topology.kubernetes.io/zone
          whenUnsatisfiable: DoNotSchedule
          labelSelector:
            matchLabels: {app: api}
      containers:
        - name: api
          image: registry.example/shop/api:2.4.1
          resources:
            requests: {cpu: "1", memory: 2Gi}
---
apiVersion: v1
kind: Pod
metadata:
  name: api-7d9c5b6f48-4xk2p
  namespace: shop
  labels: {app: api, pod-template-hash: 7d9c5b6f48}
  ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: api-7d9c5b6f48, controller: true}
spec:
  nodeName: node-a1
  topologySpreadConstraints:
    - maxSkew: 1
      topologyKey: topology.kubernetes.io/zone
      whenUnsatisfiable: DoNotSchedule
      labelSelector:
        matchLabels: {app: api}
  containers:
    - name: api
      image: registry.example/shop/api:2.4.1
      resources:
        requests: {cpu: "1", memory: 2Gi}
status:
  phase: Running
  conditions:
    - {type: Ready, status: "True"}
---
apiVersion: v1
kind: Pod
metadata:
  name: api-7d9c5b6f48-9mzvt
  namespace: shop
  labels: {app: api, pod-template-hash: 7d9c5b6f48}
  ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: api-7d9c5b6f48, controller: true}
spec:
  nodeName: node-b1
  topologySpreadConstraints:
    - maxSkew: 1
      topologyKey: topology.kubernetes.io/zone
      whenUnsatisfiable: DoNotSchedule
      labelSelector:
        matchLabels: {app: api}
  containers:
    - name: api
      image: registry.example/shop/api:2.4.1
      resources:
        requests: {cpu: "1", memory: 2Gi}
status:
  phase: Running
  conditions:
    - {type: Ready, status: "True"}
---
apiVersion: v1
kind: Pod
metadata:
  name: api-7d9c5b6f48-hq7wn
  namespace: shop
  labels: {app: api, pod-template-hash: 7d9c5b6f48}
  ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: api-7d9c5b6f48, controller: true}
spec:
  nodeName: node-c1
  topologySpreadConstraints:
    - maxSkew: 1
      topologyKey: topology.kubernetes.io/zone
      whenUnsatisfiable: DoNotSchedule
      labelSelector:
        matchLabels: {app: api}
  containers:
    - name: api
      image: registry.example/shop/api:2.4.1
      resources:
        requests: {cpu: "1", memory: 2Gi}
status:
  phase: Running
  conditions:
    - {type: Ready, status: "True"}
