# A cluster in which `berth audit` finds nothing. It has a node in each of three
# zones, and a pool for batch work, marked by a label that no kubelet can set.
apiVersion: v1
kind: Node
metadata:
  name: node-a1
  labels:
    kubernetes.io/hostname: node-a1
    topology.kubernetes.io/zone: lab-a
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
---
apiVersion: v1
kind: Node
metadata:
  name: node-b1
  labels:
    kubernetes.io/hostname: node-b1
    topology.kubernetes.io/zone: lab-b
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
---
apiVersion: v1
kind: Node
metadata:
  name: node-c1
  labels:
    kubernetes.io/hostname: node-c1
    topology.kubernetes.io/zone: lab-c
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
---
apiVersion: v1
kind: Node
metadata:
  name: batch-a1
  labels:
    kubernetes.io/hostname: batch-a1
    topology.kubernetes.io/zone: lab-a
    node-restriction.kubernetes.io/pool: batch
spec:
  taints:
    - {key: dedicated, value: batch, effect: NoSchedule}
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
