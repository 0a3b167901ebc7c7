# What the API server held when pods.yaml was recorded.
apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: Namespace, metadata: {name: ranged}}
- {apiVersion: v1, kind: Namespace, metadata: {name: bounded}}
- {apiVersion: v1, kind: Namespace, metadata: {name: max-only}}
- {apiVersion: v1, kind: Namespace, metadata: {name: metered}}
- {apiVersion: v1, kind: Namespace, metadata: {name: scoped}}
- {apiVersion: v1, kind: Namespace, metadata: {name: full}}
- {apiVersion: v1, kind: Namespace, metadata: {name: restricted, labels: {pod-security.kubernetes.io/enforce: restricted}}}
- {apiVersion: v1, kind: Namespace, metadata: {name: old, labels: {pod-security.kubernetes.io/enforce: restricted, pod-security.kubernetes.io/enforce-version: v1.18}}}
- {apiVersion: v1, kind: Namespace, metadata: {name: baseline, labels: {pod-security.kubernetes.io/enforce: baseline, pod-security.kubernetes.io/warn: restricted}}}

- {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: normal}, value: 100, globalDefault: true}
- {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 1000}
- {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: polite}, value: 500, preemptionPolicy: Never}

- {apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: plain}, handler: runc}
- apiVersion: node.k8s.io/v1
  kind: RuntimeClass
  metadata: {name: sandbox}
  handler: kata
  overhead: {podFixed: {cpu: 250m, memory: 120Mi}}
  scheduling:
    nodeSelector: {runtime: kata}
    tolerations: [{key: sandbox, operator: Exists, effect: NoSchedule}]

- apiVersion: v1
  kind: LimitRange
  metadata: {name: containers, namespace: ranged}
  spec:
    limits:
    - type: Container
      default: {cpu: 500m, memory: 256Mi}
      defaultRequest: {cpu: 250m}
      min: {cpu: 100m}
      max: {memory: 1Gi}
      maxLimitRequestRatio: {cpu: 2500m}
- {apiVersion: v1, kind: LimitRange, metadata: {name: pods, namespace: bounded}, spec: {limits: [{type: Pod, min: {memory: 64Mi}, max: {cpu: 2}}]}}
- {apiVersion: v1, kind: LimitRange, metadata: {name: most, namespace: max-only}, spec: {limits: [{type: Container, max: {cpu: 2}, min: {memory: 32Mi}}]}}

- apiVersion: v1
  kind: ResourceQuota
  metadata: {name: compute, namespace: metered}
  spec:
    hard: {requests.cpu: 2, limits.memory: 2Gi, requests.example.com/gpu: 1, requests.ephemeral-storage: 1G, hugepages-2Mi: 4Mi}
- {apiVersion: v1, kind: ResourceQuota, metadata: {name: count, namespace: full}, spec: {hard: {pods: 1, count/pods: 1}}}
- {apiVersion: v1, kind: ResourceQuota, metadata: {name: best-effort, namespace: scoped}, spec: {hard: {pods: 0}, scopes: [BestEffort]}}
- {apiVersion: v1, kind: ResourceQuota, metadata: {name: deadlines, namespace: scoped}, spec: {hard: {cpu: 1}, scopes: [Terminating, NotBestEffort]}}
- {apiVersion: v1, kind: ResourceQuota, metadata: {name: neighbours, namespace: scoped}, spec: {hard: {pods: 0}, scopes: [CrossNamespacePodAffinity]}}
- apiVersion: v1
  kind: ResourceQuota
  metadata: {name: urgent, namespace: scoped}
  spec:
    hard: {memory: 1Gi}
    scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [high]}]}

- {apiVersion: v1, kind: Pod, metadata: {name: tenant, namespace: full}, spec: {containers: [{name: app, image: app}]}}
- {apiVersion: v1, kind: Pod, metadata: {name: tenant, namespace: metered}, spec: {containers: [{name: app, image: app, resources: {limits: {cpu: 1500m, memory: 1Gi}}}]}}
- {apiVersion: v1, kind: Pod, metadata: {name: tenant, namespace: scoped}, spec: {priorityClassName: high, containers: [{name: app, image: app, resources: {requests: {memory: 768Mi}}}]}}
