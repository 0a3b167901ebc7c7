# One replica in each zone, kept even through rollouts.
apiVersion: v1
kind: List
items:
  - apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: api
      namespace: shop
      annotations: {berth/owner: storefront}
    spec:
      replicas: 3
      selector:
        matchLabels: {app: api}
      template:
        metadata:
          labels: {app: api}
        spec: &spec
          serviceAccountName: api
          topologySpreadConstraints:
            - maxSkew: 1
              topologyKey: topology.kubernetes.io/zone
              whenUnsatisfiable: DoNotSchedule
              labelSelector:
                matchLabels: {app: api}
              matchLabelKeys: [pod-template-hash]
          securityContext:
            runAsNonRoot: true
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: api
              image: registry.example/shop/api:2.4.1
              ports:
                - {name: http, containerPort: 8080}
              securityContext:
                allowPrivilegeEscalation: false
                capabilities: {drop: [ALL]}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: api-7d9c5b6f48-2xkqp
      <<: &metadata
        namespace: shop
        labels: {app: api, pod-template-hash: 7d9c5b6f48}
        ownerReferences:
          - {apiVersion: apps/v1, kind: ReplicaSet, name: api-7d9c5b6f48, controller: true}
    spec:
      nodeName: node-a1
      <<: *spec
  - apiVersion: v1
    kind: Pod
    metadata: {name: api-7d9c5b6f48-8mwzt, <<: *metadata}
    spec: {nodeName: node-b1, <<: *spec}
  - apiVersion: v1
    kind: Pod
    metadata: {name: api-7d9c5b6f48-r5jvc, <<: *metadata}
    spec: {nodeName: node-c1, <<: *spec}
