# A kind of node that the provisioner may add.
apiVersion: v1
kind: Node
metadata:
  name: large
  labels:
    kubernetes.io/os: linux
  annotations:
    berth/price: "0.34"
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
