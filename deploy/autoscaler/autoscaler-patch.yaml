# A JSON patch for Cluster Autoscaler's Deployment, which must have no --expander
# flag yet. It takes the flags to be in `command`, and the pod to have volumes
# already. See docs/autoscaler.md.
- op: add
  path: /spec/template/spec/containers/0/command/-
  value: --expander=grpc,least-waste
- op: add
  path: /spec/template/spec/containers/0/command/-
  value: --grpc-expander-url=berth-expander.berth-system.svc:7403
- op: add
  path: /spec/template/spec/containers/0/command/-
  value: --grpc-expander-cert=/etc/berth-expander/ca.crt
- op: add
  path: /spec/template/spec/containers/0/volumeMounts/-
  value: {name: berth-expander-ca, mountPath: /etc/berth-expander, readOnly: true}
- op: add
  path: /spec/template/spec/volumes/-
  value: {name: berth-expander-ca, configMap: {name: berth-expander-ca}}
