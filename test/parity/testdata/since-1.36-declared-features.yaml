# The node does not declare that it can restart all containers.
profile: default
steps:
- put:
  - apiVersion: v1
    kind: Node
    metadata: {name: node-a}
    status:
      allocatable: {cpu: "4", memory: 8Gi, pods: "9"}
  ask:
  - metadata: {name: new, namespace: default}
    spec:
      containers:
      - name: main
        image: web:1
        restartPolicyRules: [{action: RestartAllContainers, exitCodes: {operator: In, values: [42]}}]
