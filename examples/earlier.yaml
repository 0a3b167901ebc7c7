# node-b1 as it was before its disk was replaced. serve.sh starts with it, so that
# the history has the change that leaves the search pod no node.
apiVersion: v1
kind: Node
metadata:
  name: node-b1
  labels:
    kubernetes.io/hostname: node-b1
    topology.kubernetes.io/zone: lab-b
    disk: nvme
status:
  allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
