# Six nodes in three zones. Only node-a1 has an NVMe disk, and node-c2 is kept
# for batch work by a taint.
apiVersion: v1
kind: Node
metadata:
  name: node-a1
  labels:
    kubernetes.io/hostname: node-a1
    topology.kubernetes.io/zone: lab-a
    disk: nvme
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
---
apiVersion: v1
kind: Node
metadata:
  name: node-a2
  labels:
    kubernetes.io/hostname: node-a2
    topology.kubernetes.io/zone: lab-a
    disk: ssd
status:
  allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
---
apiVersion: v1
kind: Node
metadata:
  name: node-b1
  labels:
    kubernetes.io/hostname: node-b1
    topology.kubernetes.io/zone: lab-b
    disk: ssd
status:
  allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
---
apiVersion: v1
kind: Node
metadata:
  name: node-b2
  labels:
    kubernetes.io/hostname: node-b2
    topology.kubernetes.io/zone: lab-b
    disk: ssd
status:
  allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
---
apiVersion: v1
kind: Node
metadata:
  name: node-c1
  labels:
    kubernetes.io/hostname: node-c1
    topology.kubernetes.io/zone: lab-c
    disk: ssd
status:
  allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
---
apiVersion: v1
kind: Node
metadata:
  name: node-c2
  labels:
    kubernetes.io/hostname: node-c2
    topology.kubernetes.io/zone: lab-c
    disk: ssd
    pool: batch
spec:
  taints:
    - {key: dedicated, value: batch, effect: NoSchedule}
status:
  allocatable: {cpu: "16", memory: 64Gi, pods: "110"}
