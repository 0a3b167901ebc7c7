shows:
  - 'any workload: the kubelet refuses another OS'
scenario:
  nodes: [{name: n1, zone: a, slots: {bare: 3}}, {name: n2, zone: a, slots: {bare: 3}}, {name: n3, zone: b, slots: {bare: 3}}]
  workloads: [{name: bare, kind: Pod, replicas: 1, late: true, prefers: [n3, n1, n2], windows: true}]
  action: {verb: apply, workload: bare}
action:
  verb: apply
  objects: [{apiVersion: v1, kind: Pod, metadata: {labels: {app: bare}, name: bare-0, namespace: lab}, spec: {affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{preference: {matchExpressions: [{key: example.com/node, operator: In, values: [n3]}]}, weight: 97}, {preference: {matchExpressions: [{key: example.com/node, operator: In, values: [n1]}]}, weight: 71}, {preference: {matchExpressions: [{key: example.com/node, operator: In, values: [n2]}]}, weight: 53}]}}, containers: [{image: 'bare:v0', name: main, resources: {limits: {example.com/bare: "1"}}}], nodeSelector: {example.com/site: lab}, os: {name: windows}, restartPolicy: Never, terminationGracePeriodSeconds: 3}, status: {}}]
outcomes:
  - {verdict: "no", why: [bare wants a pod that does not run], pods: {}}
cluster:
  - {apiVersion: v1, kind: Namespace, metadata: {name: lab}, spec: {}, status: {}}
  - {apiVersion: v1, kind: Node, metadata: {annotations: {volumes.kubernetes.io/controller-managed-attach-detach: "true"}, labels: {example.com/node: node, example.com/site: spare, kubernetes.io/hostname: spare-node, kubernetes.io/os: linux, topology.kubernetes.io/zone: spare-zone}, name: spare-node}, spec: {taints: [{effect: NoSchedule, key: example.com/spare}]}, status: {allocatable: {cpu: 4k, memory: 16Ti, pods: "110"}, conditions: &conditions1811 [{status: "True", type: Ready}]}}
  - {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 100}
  - {apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: disk.example.com}, spec: {attachRequired: true}}
  - {apiVersion: v1, kind: Node, metadata: {annotations: {volumes.kubernetes.io/controller-managed-attach-detach: "true"}, creationTimestamp: "2026-12-27T14:17:49Z", labels: {beta.kubernetes.io/os: linux, example.com/node: n1, example.com/site: lab, kubernetes.io/hostname: n1, kubernetes.io/os: linux, topology.kubernetes.io/zone: a}, name: n1, uid: 482b5194}, spec: {}, status: {allocatable: &allocatable2487 {cpu: 4k, example.com/bare: "3", memory: 16Ti, pods: "110"}, conditions: *conditions1811}}
  - {apiVersion: v1, kind: Node, metadata: {annotations: {volumes.kubernetes.io/controller-managed-attach-detach: "true"}, creationTimestamp: "2026-12-27T14:17:50Z", labels: {beta.kubernetes.io/os: linux, example.com/node: n2, example.com/site: lab, kubernetes.io/hostname: n2, kubernetes.io/os: linux, topology.kubernetes.io/zone: a}, name: n2, uid: 8dee65be}, spec: {}, status: {allocatable: *allocatable2487, conditions: *conditions1811}}
  - {apiVersion: v1, kind: Node, metadata: {annotations: {volumes.kubernetes.io/controller-managed-attach-detach: "true"}, creationTimestamp: "2026-12-27T14:17:50Z", labels: {beta.kubernetes.io/os: linux, example.com/node: n3, example.com/site: lab, kubernetes.io/hostname: n3, kubernetes.io/os: linux, topology.kubernetes.io/zone: b}, name: n3, uid: 89575b72}, spec: {}, status: {allocatable: *allocatable2487, conditions: *conditions1811}}
