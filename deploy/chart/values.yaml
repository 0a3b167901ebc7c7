# See docs/deploy.md.

# No image is published. Build the Dockerfile, and push it where your nodes can pull it.
image:
  repository: berth
  tag: "" # the chart's appVersion if empty
  pullPolicy: IfNotPresent
  pullSecrets: [] # names

# More than one needs etcd.
replicas: 1
etcd:
  endpoints: [] # HOST:PORT
  prefix: "" # /berth if empty
  # A Secret with ca.crt, which turns on TLS towards etcd.
  tlsSecret: ""
  # Whether that Secret also has a tls.crt and a tls.key to show.
  clientCertificate: true
  # If etcd has users: a name, and a Secret with the key `password`.
  user: ""
  passwordSecret: ""

# A Secret with tls.crt, tls.key and ca.crt. If empty, the chart makes one.
tlsSecret: ""

# The cluster's KubeSchedulerConfiguration, as text: --set-file schedulerConfig=FILE.
schedulerConfig: ""

# Custom workloads of your own, as text: --set-file kinds=FILE. Add each to customResources too.
kinds: ""
# The custom resources that the server may read, by API group. It needs none to be installed.
customResources:
  apps.kruise.io: [clonesets]
  argoproj.io: [rollouts]
  batch.volcano.sh: [jobs]
  jobset.x-k8s.io: [jobsets]
  kafka.strimzi.io: [kafkanodepools]
  karpenter.k8s.aws: [ec2nodeclasses]
  karpenter.sh: [nodeclaims, nodepools]
  keda.sh: [scaledjobs, scaledobjects]
  kubeflow.org: [pytorchjobs]
  kubevirt.io: [virtualmachines]
  kueue.x-k8s.io: [workloads]
  leaderworkerset.x-k8s.io: [leaderworkersets]
  monitoring.coreos.com: [prometheuses]
  postgresql.cnpg.io: [clusters]
  ray.io: [rayclusters, rayjobs]
  serving.knative.dev: [services]
  sparkoperator.k8s.io: [sparkapplications]
  trainer.kubeflow.org: [clustertrainingruntimes, trainingruntimes, trainjobs]

# What needs attention, for the metrics, the alerts and `berth standing`. See docs/alerts.md.
standing:
  enabled: false
  cpu: 100m
# Explain pending pods in Events, which lets the server create and patch those.
events:
  enabled: false

storage:
  size: 10Gi
  className: "" # the cluster's default if empty
history:
  age: 720h
  size: 1Gi

# Enough for 5,000 nodes and 100,000 pods. Calls that would pass the limit wait, or are refused.
resources:
  requests: {cpu: 500m, memory: 1Gi}
  limits: {memory: 3Gi}

extraArgs: []
extraVolumes: []
extraVolumeMounts: []

# These apply to the shims' pods too.
extraEnv: []
podAnnotations: {}
nodeSelector: {}
tolerations: []
priorityClassName: ""

networkPolicy:
  enabled: true
  # Who can connect to the server. They still need a token and a right.
  from:
    - namespaceSelector: {}
  # Where the API server listens, behind its Service too.
  apiServerPorts: [443, 6443, 8443]
  # More rules for the server and the shims. DNS, etcd and otlp.endpoint need none.
  extraEgress: []

# Send traces and metrics to an OpenTelemetry collector.
otlp:
  endpoint: "" # such as http://collector.observability:4318
  protocol: http/protobuf # or grpc
  sampleRatio: 0.1 # of the calls that come without a trace

monitoring:
  # These two need Prometheus Operator.
  serviceMonitor: false
  alerts: false
  # A ConfigMap with the label that Grafana's sidecar looks for.
  dashboard: false
  # For all three, so that your Prometheus selects them.
  labels: {}
  # Where Prometheus runs, for the network policies.
  namespace: monitoring

# The shims know their callers by `from`, and the extender and the webhook also by clientCASecret.
extender:
  enabled: false
  replicas: 2
  mode: shadow # or enforce
  tlsSecret: ""
  # A Secret with the ca.crt of the scheduler's certificate.
  clientCASecret: ""
  # A scheduler on the host's network needs an ipBlock here.
  from:
    - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: kube-system}}
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 512Mi}
  extraArgs: []

expander:
  enabled: false
  replicas: 2
  tlsSecret: ""
  prices: {} # by node group or instance type
  from:
    - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: kube-system}}
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 1Gi}
  extraArgs: []

webhook:
  enabled: false
  replicas: 2
  mode: warn # or deny
  # It never sees these, or the release's own.
  exceptNamespaces: [kube-system]
  tlsSecret: ""
  # For the ValidatingWebhookConfiguration, such as cert-manager's that injects a tlsSecret's authority.
  annotations: {}
  # A Secret with the ca.crt of a certificate that the API server shows to webhooks.
  clientCASecret: ""
  # The API server is seldom a pod. Narrow this to its addresses.
  from:
    - ipBlock: {cidr: 0.0.0.0/0}
    - ipBlock: {cidr: "::/0"}
  resources:
    requests: {cpu: 50m, memory: 128Mi}
    limits: {memory: 512Mi}
  extraArgs: []
