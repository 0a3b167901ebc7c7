# This pod is Pending. It needs zone lab-b and an NVMe disk: the cluster has
# both, but not on one node.
apiVersion: apps/v1
kind: Deployment
metadata: {name: search, namespace: shop}
spec:
  replicas: 1
  selector:
    matchLabels: {app: search}
  template:
    metadata:
      labels: {app: search}
    spec:
      nodeSelector:
        topology.kubernetes.io/zone: lab-b
        disk: nvme
      containers:
        - name: search
          image: registry.example/shop/search:3.2.0
          resources:
            requests: {cpu: "2", memory: 4Gi}
---
apiVersion: v1
kind: Service
metadata: {name: search, namespace: shop}
spec:
  selector: {app: search}
  ports:
    - {port: 80, targetPort: 8080}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  name: search-6b4d8f7c59
  namespace: shop
  ownerReferences:
    - {apiVersion: apps/v1, kind: Deployment, name: search, controller: true}
spec:
  replicas: 1
  selector:
    matchLabels: {app: search, pod-template-hash: 6b4d8f7c59}
  template:
    metadata:
      labels: {app: search, pod-template-hash: 6b4d8f7c59}
    spec:
      nodeSelector:
        topology.kubernetes.io/zone: lab-b
        disk: nvme
      containers:
        - name: search
          image: registry.example/shop/search:3.2.0
          resources:
            requests: {cpu: "2", memory: 4Gi}
---
apiVersion: v1
kind: Pod
metadata:
  name: search-6b4d8f7c59-p8n4x
  namespace: shop
  labels: {app: search, pod-template-hash: 6b4d8f7c59}
  ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: search-6b4d8f7c59, controller: true}
spec:
  nodeSelector:
    topology.kubernetes.io/zone: lab-b
    disk: nvme
  containers:
    - name: search
      image: registry.example/shop/search:3.2.0
      resources:
        requests: {cpu: "2", memory: 4Gi}
status:
  phase: Pending
