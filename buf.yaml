version: v2
modules:
  - path: proto
lint:
  use:
    - STANDARD
    - COMMENTS
  ignore:
    - proto/grpcplugin # Cluster Autoscaler chose its names
breaking:
  use:
    - FILE
