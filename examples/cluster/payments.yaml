# All is well until the next release, whose rollout will stall. No two replicas may
# share a zone, every zone has one, and the default strategy starts a fourth before
# it stops any.
apiVersion: apps/v1
kind: Deployment
metadata: {name: payments, namespace: shop}
spec:
  replicas: 3
  selector:
    matchLabels: {app: payments}
  template:
    metadata:
      labels: {app: payments}
    spec:
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: topology.kubernetes.io/zone
              labelSelector:
                matchLabels: {app: payments}
      containers:
        - name: payments
          image: registry.example/shop/payments:5.0.3
          resources:
            requests: {cpu: 1500m, memory: 6Gi}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  name: payments-8c6d4f7b95
  namespace: shop
  ownerReferences:
    - {apiVersion: apps/v1, kind: Deployment, name: payments, controller: true}
spec:
  replicas: 3
  selector:
    matchLabels: {app: payments, pod-template-hash: 8c6d4f7b95}
  template:
    metadata:
      labels: {app: payments, pod-template-hash: 8c6d4f7b95}
    spec:
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: topology.kubernetes.io/zone
              labelSelector:
                matchLabels: {app: payments}
      containers:
        - name: payments
          image: registry.example/shop/payments:5.0.3
          resources:
            requests: {cpu: 1500m, memory: 6Gi}
---
apiVersion: v1
kind: Pod
metadata:
  name: payments-8c6d4f7b95-5vnq7
  namespace: shop
  labels: {app: payments, pod-template-hash: 8c6d4f7b95}
  ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: payments-8c6d4f7b95, controller: true}
spec:
  nodeName: node-a2
  affinity:
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        - topologyKey: topology.kubernetes.io/zone
          labelSelector:
            matchLabels: {app: payments}
  containers:
    - name: payments
      image: registry.example/shop/payments:5.0.3
      resources:
        requests: {cpu: 1500m, memory: 6Gi}
status:
  phase: Running
  conditions:
    - {type: Ready, status: "True"}
---
apiVersion: v1
kind: Pod
metadata:
  name: payments-8c6d4f7b95-k2r9x
  namespace: shop
  labels: {app: payments, pod-template-hash: 8c6d4f7b95}
  ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: payments-8c6d4f7b95, controller: true}
spec:
  nodeName: node-b2
  affinity:
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        - topologyKey: topology.kubernetes.io/zone
          labelSelector:
            matchLabels: {app: payments}
  containers:
    - name: payments
      image: registry.example/shop/payments:5.0.3
      resources:
        requests: {cpu: 1500m, memory: 6Gi}
status:
  phase: Running
  conditions:
    - {type: Ready, status: "True"}
---
apiVersion: v1
kind: Pod
metadata:
  name: payments-8c6d4f7b95-zd4hm
  namespace: shop
  labels: {app: payments, pod-template-hash: 8c6d4f7b95}
  ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: payments-8c6d4f7b95, controller: true}
spec:
  nodeName: node-c1
  affinity:
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        - topologyKey: topology.kubernetes.io/zone
          labelSelector:
            matchLabels: {app: payments}
  containers:
    - name: payments
      image: registry.example/shop/payments:5.0.3
      resources:
        requests: {cpu: 1500m, memory: 6Gi}
status:
  phase: Running
  conditions:
    - {type: Ready, status: "True"}
