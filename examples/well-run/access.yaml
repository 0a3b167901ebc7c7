apiVersion: v1
kind: ServiceAccount
metadata: {name: default, namespace: shop}
automountServiceAccountToken: false
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: api, namespace: shop}
---
# The storefront team deploys to its own namespace, and may look at nodes.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: deployer, namespace: shop}
rules:
  - {apiGroups: [apps], resources: [deployments, deployments/scale], verbs: [get, list, patch]}
  - {apiGroups: [""], resources: [pods, pods/log], verbs: [get, list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: storefront, namespace: shop}
roleRef: {kind: Role, name: deployer}
subjects:
  - {kind: Group, name: storefront}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "shop:node-reader"}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [get, list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "shop:node-readers"}
roleRef: {kind: ClusterRole, name: "shop:node-reader"}
subjects:
  - {kind: Group, name: storefront}
  - {kind: ServiceAccount, name: api, namespace: shop}
