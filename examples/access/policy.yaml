# A role for each of Berth's rights, and some bindings. Give this file to
# `berth serve --auth-policy`, or apply it to the cluster for --auth-access-review.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: berth-ask}
rules:
  - {apiGroups: [berth], verbs: [ask], resources: [workloads]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: berth-reserve}
rules:
  - {apiGroups: [berth], verbs: [reserve], resources: [workloads]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: berth-read}
rules:
  - {apiGroups: [berth], verbs: [read], resources: [objects]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: berth-write-nodes}
rules:
  - {apiGroups: [berth], verbs: [write], resources: [nodes]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: berth-write-objects}
rules:
  - {apiGroups: [berth], verbs: [write], resources: [objects]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: berth-admin}
rules:
  - {apiGroups: [berth], verbs: [ask, reserve], resources: [workloads]}
  - {apiGroups: [berth], verbs: [read], resources: [objects]}
  - {apiGroups: [berth], verbs: [write], resources: [objects, nodes, nodes/restricted-labels]}
  - {apiGroups: [berth], verbs: [administer], resources: [server]}
  - {verbs: [get], nonResourceURLs: [/metrics, /debug/pprof/*]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: berth-admin}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-admin}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: platform}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: berth-ask}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-ask}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: User, name: autoscaler}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: berth-read}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-read}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: User, name: auditor}
---
# It registers nodes, but cannot label one into an isolated pool.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: berth-write-nodes}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-write-nodes}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: User, name: registrar}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: berth-write-objects}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-write-objects}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: User, name: deployer}
---
# The shop's developers ask, and its pipeline also reserves, in that namespace alone.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: berth-ask, namespace: shop}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-ask}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: shop-developers}
  - {kind: ServiceAccount, namespace: shop, name: pipeline}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: berth-reserve, namespace: shop}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-reserve}
subjects:
  - {kind: ServiceAccount, namespace: shop, name: pipeline}
