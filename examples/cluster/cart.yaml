# Nothing spreads these replicas, and all three sit in zone lab-a.
apiVersion: apps/v1
kind: Deployment
metadata: {name: cart, namespace: shop}
spec:
  replicas: 3
  selector:
    matchLabels: {app: cart}
  template:
    metadata:
      labels: {app: cart}
    spec:
      containers:
        - name: cart
          image: registry.example/shop/cart:1.9.0
          resources:
            requests: {cpu: 500m, memory: 1Gi}
---
apiVersion: v1
kind: Service
metadata: {name: cart, namespace: shop}
spec:
  selector: {app: cart}
  ports:
    - {port: 80, targetPort: 8080}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  name: cart-5f8b7c9d64
  namespace: shop
  ownerReferences:
    - {apiVersion: apps/v1, kind: Deployment, name: cart, controller: true}
spec:
  replicas: 3
  selector:
    matchLabels: {app: cart, pod-template-hash: 5f8b7c9d64}
  template:
    metadata:
      labels: {app: cart, pod-template-hash: 5f8b7c9d64}
    spec:
      containers:
        - name: cart
          image: registry.example/shop/cart:1.9.0
          resources:
            requests: {cpu: 500m, memory: 1Gi}
---
apiVersion: v1
kind: Pod
metadata:
  name: cart-5f8b7c9d64-2jl8d
  namespace: shop
  labels: {app: cart, pod-template-hash: 5f8b7c9d64}
  ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: cart-5f8b7c9d64, controller: true}
spec:
  nodeName: node-a1
  containers:
    - name: cart
      image: registry.example/shop/cart:1.9.0
      resources:
        requests: {cpu: 500m, memory: 1Gi}
status:
  phase: Running
  conditions:
    - {type: Ready, status: "True"}
---
apiVersion: v1
kind: Pod
metadata:
  name: cart-5f8b7c9d64-c6rfs
  namespace: shop
  labels: {app: cart, pod-template-hash: 5f8b7c9d64}
  ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: cart-5f8b7c9d64, controller: true}
spec:
  nodeName: node-a1
  containers:
    - name: cart
      image: registry.example/shop/cart:1.9.0
      resources:
        requests: {cpu: 500m, memory: 1Gi}
status:
  phase: Running
  conditions:
    - {type: Ready, status: "True"}
---
apiVersion: v1
kind: Pod
metadata:
  name: cart-5f8b7c9d64-tw5gb
  namespace: shop
  labels: {app: cart, pod-template-hash: 5f8b7c9d64}
  ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: cart-5f8b7c9d64, controller: true}
spec:
  nodeName: node-a2
  containers:
    - name: cart
      image: registry.example/shop/cart:1.9.0
      resources:
        requests: {cpu: 500m, memory: 1Gi}
status:
  phase: Running
  conditions:
    - {type: Ready, status: "True"}
