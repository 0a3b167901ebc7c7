# The next release of payments, whose rollout stalls on examples/cluster.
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
          image: registry.example/shop/payments:5.1.0
          resources:
            requests: {cpu: 1500m, memory: 6Gi}
