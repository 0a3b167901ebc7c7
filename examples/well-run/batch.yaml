# Both halves of the pool's contract: it tolerates the taint and requires the label.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: report
  namespace: shop
  annotations: {berth/owner: finance}
spec:
  schedule: "0 2 * * *"
  jobTemplate:
    spec:
      template:
        metadata:
          labels: {app: report}
        spec:
          restartPolicy: OnFailure
          nodeSelector: {node-restriction.kubernetes.io/pool: batch}
          tolerations:
            - {key: dedicated, value: batch, effect: NoSchedule}
          securityContext:
            runAsNonRoot: true
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: report
              image: registry.example/shop/report:2.4.1
              securityContext:
                allowPrivilegeEscalation: false
                capabilities: {drop: [ALL]}
---
# The log shipper follows it into the pool.
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: logs, namespace: shop}
spec:
  selector:
    matchLabels: {app: logs}
  template:
    metadata:
      labels: {app: logs}
    spec:
      tolerations:
        - {key: dedicated, operator: Exists}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: logs
          image: registry.example/shop/logs:2.4.1
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
