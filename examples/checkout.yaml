# A new Deployment that fits examples/cluster, one replica to a zone.
apiVersion: apps/v1
kind: Deployment
metadata: {name: checkout, namespace: shop}
spec:
  replicas: 3
  selector:
    matchLabels: {app: checkout}
  template:
    metadata:
      labels: {app: checkout}
    spec:
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: topology.kubernetes.io/zone
          whenUnsatisfiable: DoNotSchedule
          labelSelector:
            matchLabels: {app: checkout}
      containers:
        - name: checkout
          image: registry.example/shop/checkout:1.0.0
          resources:
            requests: {cpu: 500m, memory: 512Mi}
