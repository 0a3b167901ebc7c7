# Pods, and what a 1.34.3 API server that held cluster.yaml made of each in a dry
# run: its refusal, or the fields of the stored pod that admission can change.
# Each pod had the labels app=web and tier=front. Where 1.37's source has other
# words, a comment says so.

- name: best-effort
  spec: {containers: [{name: app, image: app}]}
  stored:
    qosClass: BestEffort
    priority: [normal, "100", PreemptLowerPriority]
    tolerations: &outages [{key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 300}, {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 300}]

- name: limits-only-is-guaranteed
  spec: {containers: [{name: app, image: app, resources: {limits: {cpu: 1, memory: 1Gi}}}]}
  stored:
    qosClass: Guaranteed
    priority: [normal, "100", PreemptLowerPriority]
    containers: {app: {limits: {cpu: '1', memory: 1Gi}, requests: {cpu: '1', memory: 1Gi}}}
    tolerations: *outages

- name: cpu-only-is-burstable
  spec: {containers: [{name: app, image: app, resources: {limits: {cpu: 1}}}]}
  stored:
    qosClass: Burstable
    priority: [normal, "100", PreemptLowerPriority]
    containers: {app: {limits: {cpu: '1'}, requests: {cpu: '1'}}}
    tolerations: *outages

- name: zero-requests-are-best-effort
  spec: {containers: [{name: app, image: app, resources: {requests: {cpu: 0, memory: 0}}}]}
  stored:
    qosClass: BestEffort
    priority: [normal, "100", PreemptLowerPriority]
    containers: {app: {requests: {cpu: '0', memory: '0'}}}
    tolerations: *outages

- name: bare-init-container-is-burstable
  spec: {containers: [{name: app, image: app, resources: {limits: {cpu: 1, memory: 1Gi}}}], initContainers: [{name: init, image: app}]}
  stored:
    qosClass: Burstable
    priority: [normal, "100", PreemptLowerPriority]
    containers: {app: {limits: {cpu: '1', memory: 1Gi}, requests: {cpu: '1', memory: 1Gi}}}
    tolerations: *outages

- name: device-only-is-best-effort
  spec: {containers: [{name: app, image: app, resources: {limits: {example.com/gpu: 1}}}]}
  stored:
    qosClass: BestEffort
    priority: [normal, "100", PreemptLowerPriority]
    containers: {app: {limits: {example.com/gpu: '1'}, requests: {example.com/gpu: '1'}}}
    tolerations: *outages

- name: tiny-cpu-rounds-up
  spec: {containers: [{name: app, image: app, resources: {requests: {cpu: 100u}}}]}
  stored:
    qosClass: Burstable
    priority: [normal, "100", PreemptLowerPriority]
    containers: {app: {requests: {cpu: 1m}}}
    tolerations: *outages

- name: pod-level-limits
  spec: {resources: {limits: {cpu: 2, memory: 1Gi}}, containers: [{name: app, image: app}]}
  stored:
    qosClass: Guaranteed
    priority: [normal, "100", PreemptLowerPriority]
    resources: {limits: {cpu: '2', memory: 1Gi}, requests: {cpu: '2', memory: 1Gi}}
    tolerations: *outages

- name: pod-level-requests-from-containers
  spec: {resources: {limits: {cpu: 2, memory: 1Gi}}, containers: [{name: app, image: app, resources: {requests: {cpu: 1}}}]}
  stored:
    qosClass: Burstable
    priority: [normal, "100", PreemptLowerPriority]
    containers: {app: {requests: {cpu: '1'}}}
    resources: {limits: {cpu: '2', memory: 1Gi}, requests: {cpu: '1', memory: 1Gi}}
    tolerations: *outages

- name: pod-level-below-containers
  spec: {resources: {requests: {cpu: 1}}, containers: [{name: app, image: app, resources: {requests: {cpu: 2}}}]}
  refused: |-
    Pod "pod-level-below-containers" is invalid: spec.resources.requests[cpu]: Invalid value: "1": must be greater than or equal to aggregate container requests of 2

- name: pod-level-device
  spec: {resources: {limits: {cpu: 1, example.com/gpu: 1}}, containers: [{name: app, image: app}]}
  refused: |-
    Pod "pod-level-device" is invalid: spec.resources.limits[example.com/gpu]: Unsupported value: "example.com/gpu": supported values: "cpu", "hugepages-", "memory"

- name: request-above-limit
  spec: {containers: [{name: app, image: app, resources: {requests: {cpu: 2}, limits: {cpu: 1}}}]}
  refused: |-
    Pod "request-above-limit" is invalid: spec.containers[0].resources.requests: Invalid value: "2": must be less than or equal to cpu limit of 1

- name: negative-request
  spec: {containers: [{name: app, image: app, resources: {requests: {memory: -1Gi}}}]}
  refused: |-
    Pod "negative-request" is invalid: spec.containers[0].resources.requests[memory]: Invalid value: "-1Gi": must be greater than or equal to 0

- name: device-without-limit
  spec: {containers: [{name: app, image: app, resources: {requests: {example.com/gpu: 1}}}]}
  refused: |-
    Pod "device-without-limit" is invalid: spec.containers[0].resources.limits: Required value: Limit must be set for non overcommitable resources

- name: half-a-device
  spec: {containers: [{name: app, image: app, resources: {limits: {example.com/gpu: 500m}}}]}
  refused: |-
    Pod "half-a-device" is invalid: [spec.containers[0].resources.limits[example.com/gpu]: Invalid value: "500m": must be an integer, spec.containers[0].resources.requests[example.com/gpu]: Invalid value: "500m": must be an integer]

- name: unqualified-resource
  spec: {containers: [{name: app, image: app, resources: {limits: {gpu: 1}}}]}
  refused: |-
    Pod "unqualified-resource" is invalid: [spec.containers[0].resources.limits[gpu]: Invalid value: "gpu": must be a standard resource type or fully qualified, spec.containers[0].resources.limits[gpu]: Invalid value: "gpu": must be a standard resource for containers, spec.containers[0].resources.requests[gpu]: Invalid value: "gpu": must be a standard resource type or fully qualified, spec.containers[0].resources.requests[gpu]: Invalid value: "gpu": must be a standard resource for containers]

- name: capital-cpu
  spec: {containers: [{name: app, image: app, resources: {requests: {CPU: 1}}}]}
  refused: |-
    Pod "capital-cpu" is invalid: [spec.containers[0].resources.requests[CPU]: Invalid value: "CPU": must be a standard resource type or fully qualified, spec.containers[0].resources.requests[CPU]: Invalid value: "CPU": must be a standard resource for containers]

- name: quota-key-as-resource
  spec: {containers: [{name: app, image: app, resources: {limits: {requests.example.com/gpu: 1}}}]}
  refused: |-
    Pod "quota-key-as-resource" is invalid: [spec.containers[0].resources.limits[requests.example.com/gpu]: Invalid value: "requests.example.com/gpu": doesn't follow extended resource name standard, spec.containers[0].resources.requests[requests.example.com/gpu]: Invalid value: "requests.example.com/gpu": doesn't follow extended resource name standard]

- name: huge-pages-alone
  spec: {containers: [{name: app, image: app, resources: {limits: {hugepages-2Mi: 4Mi}}}]}
  refused: |-
    Pod "huge-pages-alone" is invalid: spec.containers[0].resources: Forbidden: HugePages require cpu or memory

- name: huge-pages-in-part
  spec: {containers: [{name: app, image: app, resources: {limits: {cpu: 1, hugepages-2Mi: 3Mi}}}]}
  refused: |-
    Pod "huge-pages-in-part" is invalid: [spec.containers[0].resources.limits[hugepages-2Mi]: Invalid value: "3Mi": 3Mi is not positive integer multiple of hugepages-2Mi, spec.containers[0].resources.requests[hugepages-2Mi]: Invalid value: "3Mi": 3Mi is not positive integer multiple of hugepages-2Mi]

- name: no-containers
  spec: {containers: []}
  refused: |-
    Pod "no-containers" is invalid: spec.containers: Required value

- name: no-image
  spec: {containers: [{name: app}]}
  refused: |-
    Pod "no-image" is invalid: spec.containers[0].image: Required value

- name: repeated-container
  spec: {initContainers: [{name: app, image: app}], containers: [{name: app, image: app}]}
  refused: |-
    Pod "repeated-container" is invalid: spec.initContainers[0].name: Duplicate value: "app"

- name: misspelt-sidecar # from 1.37's source: 1.34 drops the field
  spec: {initContainers: [{name: proxy, image: app, restartPolicy: always}], containers: [{name: app, image: app}]}
  refused: |-
    Pod "misspelt-sidecar" is invalid: spec.initContainers[0].restartPolicy: Unsupported value: "always": supported values: "Always", "Never", "OnFailure"

- name: Capital-Name
  spec: {containers: [{name: app, image: app}]}
  refused: |-
    Pod "Capital-Name" is invalid: metadata.name: Invalid value: "Capital-Name": a lowercase RFC 1123 subdomain must consist of lower case alphanumeric characters, '-' or '.', and must start and end with an alphanumeric character (e.g. 'example.com', regex used for validation is '[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*')

- name: repeated-host-port
  spec: {containers: [{name: app, image: app, ports: [{containerPort: 80, hostPort: 80}, {containerPort: 81, hostPort: 80}]}]}
  refused: |-
    Pod "repeated-host-port" is invalid: spec.containers[0].ports[1].hostPort: Duplicate value: "TCP//80"

- name: host-network-other-port
  spec: {hostNetwork: true, containers: [{name: app, image: app, ports: [{containerPort: 80, hostPort: 8080}]}]}
  refused: |-
    Pod "host-network-other-port" is invalid: spec.containers[0].ports[0].hostPort: Invalid value: 8080: must match `containerPort` when `hostNetwork` is true

- name: lower-case-protocol
  spec: {containers: [{name: app, image: app, ports: [{containerPort: 80, protocol: tcp}]}]}
  refused: |-
    Pod "lower-case-protocol" is invalid: spec.containers[0].ports[0].protocol: Unsupported value: "tcp": supported values: "SCTP", "TCP", "UDP"

- name: port-out-of-range
  spec: {containers: [{name: app, image: app, ports: [{containerPort: 80, hostPort: 70000}]}]}
  refused: |-
    Pod "port-out-of-range" is invalid: spec.containers[0].ports[0].hostPort: Invalid value: 70000: must be between 1 and 65535, inclusive

- name: zero-deadline
  spec: {activeDeadlineSeconds: 0, containers: [{name: app, image: app}]}
  refused: |-
    Pod "zero-deadline" is invalid: spec.activeDeadlineSeconds: Invalid value: 0: must be between 1 and 2147483647, inclusive

- name: repeated-volume
  spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: a}}, {name: data, persistentVolumeClaim: {claimName: b}}], containers: [{name: app, image: app}]}
  refused: |-
    Pod "repeated-volume" is invalid: spec.volumes[1].name: Duplicate value: "data"

- name: claim-without-name
  spec: {volumes: [{name: data, persistentVolumeClaim: {}}], containers: [{name: app, image: app}]}
  refused: |-
    Pod "claim-without-name" is invalid: spec.volumes[0].persistentVolumeClaim.claimName: Required value

- name: selector-value-with-space
  spec: {nodeSelector: {disk: fast ssd}, containers: [{name: app, image: app}]}
  refused: |-
    Pod "selector-value-with-space" is invalid: spec.nodeSelector: Invalid value: "fast ssd": a valid label must be an empty string or consist of alphanumeric characters, '-', '_' or '.', and must start and end with an alphanumeric character (e.g. 'MyValue',  or 'my_value',  or '12345', regex used for validation is '(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?')

- name: no-terms
  spec: {affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: []}}}, containers: [{name: app, image: app}]}
  refused: |-
    Pod "no-terms" is invalid: spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms: Required value: must have at least one node selector term

- name: unknown-operator
  spec: {affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: disk, operator: Equals, values: [ssd]}]}]}}}, containers: [{name: app, image: app}]}
  refused: |-
    Pod "unknown-operator" is invalid: spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms[0].matchExpressions[0].operator: Invalid value: "Equals": not a valid selector operator

- name: in-without-values
  spec: {affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: disk, operator: In}]}]}}}, containers: [{name: app, image: app}]}
  refused: |-
    Pod "in-without-values" is invalid: spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms[0].matchExpressions[0].values: Required value: must be specified when `operator` is 'In' or 'NotIn'

- name: exists-with-values
  spec: {affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: disk, operator: Exists, values: [ssd]}]}]}}}, containers: [{name: app, image: app}]}
  refused: |-
    Pod "exists-with-values" is invalid: spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms[0].matchExpressions[0].values: Forbidden: may not be specified when `operator` is 'Exists' or 'DoesNotExist'

- name: greater-than-two-values
  spec: {affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: cores, operator: Gt, values: ['1', '2']}]}]}}}, containers: [{name: app, image: app}]}
  refused: |-
    Pod "greater-than-two-values" is invalid: spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms[0].matchExpressions[0].values: Required value: must be specified single value when `operator` is 'Lt' or 'Gt'

- name: greater-than-a-word
  spec: {affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: cores, operator: Gt, values: [many]}]}]}}}, containers: [{name: app, image: app}]}
  stored:
    qosClass: BestEffort
    priority: [normal, "100", PreemptLowerPriority]
    affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: cores, operator: Gt, values: [many]}]}]}}}
    tolerations: *outages

- name: unknown-field-selector
  spec: {affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchFields: [{key: spec.name, operator: In, values: [a]}]}]}}}, containers: [{name: app, image: app}]}
  refused: |-
    Pod "unknown-field-selector" is invalid: spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms[0].matchFields[0].key: Invalid value: "spec.name": not a valid field selector key

- name: weight-zero
  spec: {affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 0, preference: {}}]}}, containers: [{name: app, image: app}]}
  refused: |-
    Pod "weight-zero" is invalid: spec.affinity.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution[0].weight: Invalid value: 0: must be in the range 1-100

- name: no-topology-key
  spec: {affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{labelSelector: {}}]}}, containers: [{name: app, image: app}]}
  refused: |-
    Pod "no-topology-key" is invalid: [spec.affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution[0].topologyKey: Required value: can not be empty, spec.affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution[0].topologyKey: Invalid value: "": name part must be non-empty, spec.affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution[0].topologyKey: Invalid value: "": name part must consist of alphanumeric characters, '-', '_' or '.', and must start and end with an alphanumeric character (e.g. 'MyName',  or 'my.name',  or '123-abc', regex used for validation is '([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]')]

- name: pod-selector-operator
  spec: {affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone, labelSelector: {matchExpressions: [{key: app, operator: Gt, values: ['1']}]}}]}}, containers: [{name: app, image: app}]}
  refused: |-
    Pod "pod-selector-operator" is invalid: spec.affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution[0].labelSelector.matchExpressions[0].operator: Invalid value: "Gt": not a valid selector operator

- name: label-keys-merged
  spec: {affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone, labelSelector: {}, matchLabelKeys: [app, absent], mismatchLabelKeys: [tier]}]}}, containers: [{name: app, image: app}]}
  stored:
    qosClass: BestEffort
    priority: [normal, "100", PreemptLowerPriority]
    affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{labelSelector: {matchExpressions: [{key: app, operator: In, values: [web]}, {key: tier, operator: NotIn, values: [front]}]}, topologyKey: zone, matchLabelKeys: [app, absent], mismatchLabelKeys: [tier]}]}}
    tolerations: *outages

- name: label-key-also-in-selector
  spec: {affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone, labelSelector: {matchLabels: {app: web}}, matchLabelKeys: [app]}]}}, containers: [{name: app, image: app}]}
  refused: |-
    Pod "label-key-also-in-selector" is invalid: spec.affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution[0][0]: Invalid value: "app": exists in both matchLabelKeys and labelSelector

- name: label-keys-without-selector
  spec: {affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone, matchLabelKeys: [app]}]}}, containers: [{name: app, image: app}]}
  refused: |-
    Pod "label-keys-without-selector" is invalid: spec.affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution[0].matchLabelKeys: Forbidden: must not be specified when labelSelector is not set

- name: spread-label-keys-merged
  spec: {topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}, matchLabelKeys: [tier]}], containers: [{name: app, image: app}]}
  stored:
    qosClass: BestEffort
    priority: [normal, "100", PreemptLowerPriority]
    topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}, matchExpressions: [{key: tier, operator: In, values: [front]}]}, matchLabelKeys: [tier]}]
    tolerations: *outages

- name: spread-label-key-also-in-selector
  spec: {topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}, matchLabelKeys: [app]}], containers: [{name: app, image: app}]}
  refused: |-
    Pod "spread-label-key-also-in-selector" is invalid: spec.topologySpreadConstraints[0][0]: Invalid value: "app": exists in both matchLabelKeys and labelSelector

- name: spread-empty
  spec: {topologySpreadConstraints: [{}], containers: [{name: app, image: app}]}
  refused: |-
    Pod "spread-empty" is invalid: [spec.topologySpreadConstraints[0].maxSkew: Invalid value: 0: must be greater than zero, spec.topologySpreadConstraints[0].topologyKey: Required value: can not be empty, spec.topologySpreadConstraints[0].whenUnsatisfiable: Unsupported value: "": supported values: "DoNotSchedule", "ScheduleAnyway"]

- name: spread-soft-min-domains
  spec: {topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: ScheduleAnyway, minDomains: 2}], containers: [{name: app, image: app}]}
  refused: |-
    Pod "spread-soft-min-domains" is invalid: spec.topologySpreadConstraints[0].minDomains: Invalid value: 2: can only use minDomains if whenUnsatisfiable=DoNotSchedule, not ScheduleAnyway

- name: spread-repeated
  spec: {topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule}, {maxSkew: 2, topologyKey: zone, whenUnsatisfiable: DoNotSchedule}], containers: [{name: app, image: app}]}
  refused: |-
    Pod "spread-repeated" is invalid: spec.topologySpreadConstraints[0].{topologyKey, whenUnsatisfiable}: Duplicate value: "{zone, DoNotSchedule}"

- name: spread-policy-spelling
  spec: {topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, nodeTaintsPolicy: Honour}], containers: [{name: app, image: app}]}
  refused: |-
    Pod "spread-policy-spelling" is invalid: spec.topologySpreadConstraints[0].nodeTaintsPolicy: Unsupported value: "Honour": supported values: "Honor", "Ignore"

- name: tolerate-everything
  spec: {tolerations: [{operator: Exists}], containers: [{name: app, image: app}]}
  stored:
    qosClass: BestEffort
    priority: [normal, "100", PreemptLowerPriority]
    tolerations: [{operator: Exists}]

- name: own-outage-toleration
  spec: {tolerations: [{key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 10}], containers: [{name: app, image: app}]}
  stored:
    qosClass: BestEffort
    priority: [normal, "100", PreemptLowerPriority]
    tolerations: [{key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 10}, {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 300}]

- name: toleration-without-key
  spec: {tolerations: [{value: x}], containers: [{name: app, image: app}]}
  refused: |-
    Pod "toleration-without-key" is invalid: spec.tolerations[0].operator: Invalid value: "": operator must be Exists when `key` is empty, which means "match all values and all keys"

- name: toleration-exists-with-value
  spec: {tolerations: [{key: a, operator: Exists, value: x}], containers: [{name: app, image: app}]}
  refused: |-
    Pod "toleration-exists-with-value" is invalid: spec.tolerations[0].operator: Invalid value: "x": value must be empty when `operator` is 'Exists'

- name: toleration-effect
  spec: {tolerations: [{key: a, effect: noschedule}], containers: [{name: app, image: app}]}
  refused: |-
    Pod "toleration-effect" is invalid: spec.tolerations[0].effect: Unsupported value: "noschedule": supported values: "NoSchedule", "PreferNoSchedule", "NoExecute"

- name: toleration-seconds
  spec: {tolerations: [{key: a, effect: NoSchedule, tolerationSeconds: 5}], containers: [{name: app, image: app}]}
  refused: |-
    Pod "toleration-seconds" is invalid: spec.tolerations[0].effect: Invalid value: "NoSchedule": effect must be 'NoExecute' when `tolerationSeconds` is set

- name: toleration-greater-than # from 1.37's source: 1.34 does not list "Lt" and "Gt"
  spec: {tolerations: [{key: a, operator: Gt, value: '1'}], containers: [{name: app, image: app}]}
  refused: |-
    Pod "toleration-greater-than" is invalid: spec.tolerations[0].operator: Unsupported value: "Gt": supported values: "Equal", "Exists", "Lt", "Gt"

- name: gated-with-node
  spec: {nodeName: a, schedulingGates: [{name: example.com/wait}], containers: [{name: app, image: app}]}
  refused: |-
    Pod "gated-with-node" is invalid: spec.nodeName: Forbidden: cannot be set until all schedulingGates have been cleared

- name: repeated-gate
  spec: {schedulingGates: [{name: wait}, {name: wait}], containers: [{name: app, image: app}]}
  refused: |-
    Pod "repeated-gate" is invalid: spec.schedulingGates[1]: Duplicate value: "wait"

- name: named-class
  spec: {priorityClassName: high, containers: [{name: app, image: app}]}
  stored:
    qosClass: BestEffort
    priority: [high, "1000", PreemptLowerPriority]
    tolerations: *outages

- name: class-that-never-preempts
  spec: {priorityClassName: polite, containers: [{name: app, image: app}]}
  stored:
    qosClass: BestEffort
    priority: [polite, "500", Never]
    tolerations: *outages

- name: built-in-class
  spec: {priorityClassName: system-node-critical, containers: [{name: app, image: app}]}
  stored:
    qosClass: BestEffort
    priority: [system-node-critical, "2000001000", PreemptLowerPriority]
    tolerations: *outages

- name: missing-class
  spec: {priorityClassName: absent, containers: [{name: app, image: app}]}
  refused: |-
    pods "missing-class" is forbidden: no PriorityClass with name absent was found

- name: own-priority
  spec: {priority: 7, containers: [{name: app, image: app}]}
  refused: |-
    pods "own-priority" is forbidden: the integer value of priority (7) must not be provided in pod spec; priority admission controller computed 100 from the given PriorityClass name

- name: own-preemption-policy
  spec: {preemptionPolicy: Never, containers: [{name: app, image: app}]}
  refused: |-
    pods "own-preemption-policy" is forbidden: the string value of PreemptionPolicy (Never) must not be provided in pod spec; priority admission controller computed PreemptLowerPriority from the given PriorityClass name

- name: sandboxed
  spec: {runtimeClassName: sandbox, nodeSelector: {disk: ssd}, containers: [{name: app, image: app}]}
  stored:
    qosClass: BestEffort
    priority: [normal, "100", PreemptLowerPriority]
    overhead: {cpu: 250m, memory: 120Mi}
    nodeSelector: {disk: ssd, runtime: kata}
    tolerations: [{key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 300}, {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 300}, {key: sandbox, operator: Exists, effect: NoSchedule}]

- name: missing-runtime
  spec: {runtimeClassName: absent, containers: [{name: app, image: app}]}
  refused: |-
    pods "missing-runtime" is forbidden: pod rejected: RuntimeClass "absent" not found

- name: runtime-selector-conflict
  spec: {runtimeClassName: sandbox, nodeSelector: {runtime: runc}, containers: [{name: app, image: app}]}
  refused: |-
    pods "runtime-selector-conflict" is forbidden: conflict: runtimeClass.scheduling.nodeSelector[runtime] = kata; pod.spec.nodeSelector[runtime] = runc

- name: other-overhead
  spec: {runtimeClassName: sandbox, overhead: {cpu: 1}, containers: [{name: app, image: app}]}
  refused: |-
    pods "other-overhead" is forbidden: pod rejected: Pod's Overhead doesn't match RuntimeClass's defined Overhead

- name: overhead-without-class
  spec: {overhead: {cpu: 1}, containers: [{name: app, image: app}]}
  refused: |-
    pods "overhead-without-class" is forbidden: pod rejected: Pod Overhead set without corresponding RuntimeClass defined Overhead

- name: overhead-with-plain-class
  spec: {runtimeClassName: plain, overhead: {cpu: 1}, containers: [{name: app, image: app}]}
  refused: |-
    pods "overhead-with-plain-class" is forbidden: pod rejected: Pod Overhead set without corresponding RuntimeClass defined Overhead

- name: range-defaults
  namespace: ranged
  spec: {initContainers: [{name: init, image: app}], containers: [{name: app, image: app}]}
  stored:
    qosClass: Burstable
    priority: [normal, "100", PreemptLowerPriority]
    containers: {app: {limits: {cpu: 500m, memory: 256Mi}, requests: {cpu: 250m, memory: 256Mi}}, init: {limits: {cpu: 500m, memory: 256Mi}, requests: {cpu: 250m, memory: 256Mi}}}
    tolerations: *outages

- name: own-limit-beats-default-request
  namespace: ranged
  spec: {containers: [{name: app, image: app, resources: {limits: {cpu: 2}}}]}
  stored:
    qosClass: Guaranteed
    priority: [normal, "100", PreemptLowerPriority]
    containers: {app: {limits: {cpu: '2', memory: 256Mi}, requests: {cpu: '2', memory: 256Mi}}}
    tolerations: *outages

- name: default-limit-below-request
  namespace: ranged
  spec: {containers: [{name: app, image: app, resources: {requests: {cpu: 1}}}]}
  refused: |-
    Pod "default-limit-below-request" is invalid: spec.containers[0].resources.requests: Invalid value: "1": must be less than or equal to cpu limit of 500m

- name: below-minimum
  namespace: ranged
  spec: {containers: [{name: app, image: app, resources: {limits: {cpu: 50m}}}]}
  refused: |-
    pods "below-minimum" is forbidden: minimum cpu usage per Container is 100m, but request is 50m

- name: above-maximum
  namespace: ranged
  spec: {containers: [{name: app, image: app, resources: {limits: {memory: 2Gi}}}]}
  refused: |-
    pods "above-maximum" is forbidden: maximum memory usage per Container is 1Gi, but limit is 2Gi

- name: at-the-ratio
  namespace: ranged
  spec: {containers: [{name: app, image: app, resources: {requests: {cpu: 200m}}}]}
  stored:
    qosClass: Burstable
    priority: [normal, "100", PreemptLowerPriority]
    containers: {app: {limits: {cpu: 500m, memory: 256Mi}, requests: {cpu: 200m, memory: 256Mi}}}
    tolerations: *outages

- name: above-the-ratio
  namespace: ranged
  spec: {containers: [{name: app, image: app, resources: {requests: {cpu: 199m}}}]}
  refused: |-
    pods "above-the-ratio" is forbidden: cpu max limit to request ratio per Container is 2500m, but provided ratio is 2.512563

- name: two-range-faults
  namespace: ranged
  spec: {containers: [{name: app, image: app, resources: {requests: {cpu: 50m}}}]}
  refused: |-
    pods "two-range-faults" is forbidden: [minimum cpu usage per Container is 100m, but request is 50m, cpu max limit to request ratio per Container is 2500m, but provided ratio is 10.000000]

- name: maximum-is-the-default
  namespace: max-only
  spec: {containers: [{name: app, image: app}]}
  stored:
    qosClass: Burstable
    priority: [normal, "100", PreemptLowerPriority]
    containers: {app: {limits: {cpu: '2'}, requests: {cpu: '2', memory: 32Mi}}}
    tolerations: *outages

- name: pod-range-unstated
  namespace: bounded
  spec: {containers: [{name: app, image: app}]}
  refused: |-
    pods "pod-range-unstated" is forbidden: [minimum memory usage per Pod is 64Mi.  No request is specified, maximum cpu usage per Pod is 2.  No limit is specified]

- name: pod-range-adds-sidecars
  namespace: bounded
  spec: {containers: [{name: app, image: app, resources: {limits: {cpu: 1500m, memory: 64Mi}}}], initContainers: [{name: proxy, image: app, resources: {limits: {cpu: 1}}, restartPolicy: Always}]}
  refused: |-
    pods "pod-range-adds-sidecars" is forbidden: maximum cpu usage per Pod is 2, but limit is 2500m

- name: pod-range-ignores-overhead
  namespace: bounded
  spec: {runtimeClassName: sandbox, containers: [{name: app, image: app, resources: {limits: {cpu: 2, memory: 64Mi}}}]}
  stored:
    qosClass: Guaranteed
    priority: [normal, "100", PreemptLowerPriority]
    containers: {app: {limits: {cpu: '2', memory: 64Mi}, requests: {cpu: '2', memory: 64Mi}}}
    overhead: {cpu: 250m, memory: 120Mi}
    nodeSelector: {runtime: kata}
    tolerations: [{key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 300}, {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 300}, {key: sandbox, operator: Exists, effect: NoSchedule}]

- name: not-restricted
  namespace: restricted
  spec: {containers: [{name: app, image: app}]}
  refused: |-
    pods "not-restricted" is forbidden: violates PodSecurity "restricted:latest": allowPrivilegeEscalation != false (container "app" must set securityContext.allowPrivilegeEscalation=false), unrestricted capabilities (container "app" must set securityContext.capabilities.drop=["ALL"]), runAsNonRoot != true (pod or container "app" must set securityContext.runAsNonRoot=true), seccompProfile (pod or container "app" must set securityContext.seccompProfile.type to "RuntimeDefault" or "Localhost")

- name: restricted
  namespace: restricted
  spec: {containers: [{name: app, image: app, securityContext: {allowPrivilegeEscalation: false, runAsNonRoot: true, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}}]}
  stored:
    qosClass: BestEffort
    priority: [normal, "100", PreemptLowerPriority]
    tolerations: *outages

- name: restricted-of-an-old-version
  namespace: old
  spec: {containers: [{name: app, image: app, securityContext: {allowPrivilegeEscalation: false, runAsNonRoot: true}}]}
  stored:
    qosClass: BestEffort
    priority: [normal, "100", PreemptLowerPriority]
    tolerations: *outages

- name: baseline-warns
  namespace: baseline
  spec: {containers: [{name: app, image: app}]}
  stored:
    qosClass: BestEffort
    priority: [normal, "100", PreemptLowerPriority]
    tolerations: *outages
  warning: |-
    would violate PodSecurity "restricted:latest": allowPrivilegeEscalation != false (container "app" must set securityContext.allowPrivilegeEscalation=false), unrestricted capabilities (container "app" must set securityContext.capabilities.drop=["ALL"]), runAsNonRoot != true (pod or container "app" must set securityContext.runAsNonRoot=true), seccompProfile (pod or container "app" must set securityContext.seccompProfile.type to "RuntimeDefault" or "Localhost")

- name: not-baseline
  namespace: baseline
  spec: {hostNetwork: true, volumes: [{name: root, hostPath: {path: /}}], containers: [{name: app, image: app, securityContext: {privileged: true}, ports: [{containerPort: 80}]}]}
  refused: |-
    pods "not-baseline" is forbidden: violates PodSecurity "baseline:latest": host namespaces (hostNetwork=true), hostPath volumes (volume "root"), hostPort (container "app" uses hostPort 80), privileged (container "app" must not set securityContext.privileged=true)

- name: quota-unstated
  namespace: metered
  spec: {initContainers: [{name: init, image: app}], containers: [{name: app, image: app}]}
  refused: |-
    pods "quota-unstated" is forbidden: failed quota: compute: must specify limits.memory for: app,init; requests.cpu for: app,init

- name: quota-exactly-full
  namespace: metered
  spec: {containers: [{name: app, image: app, resources: {limits: {cpu: 500m, memory: 1Gi}}}]}
  stored:
    qosClass: Guaranteed
    priority: [normal, "100", PreemptLowerPriority]
    containers: {app: {limits: {cpu: 500m, memory: 1Gi}, requests: {cpu: 500m, memory: 1Gi}}}
    tolerations: *outages

- name: quota-exceeded-twice
  namespace: metered
  spec: {containers: [{name: app, image: app, resources: {limits: {cpu: 501m, memory: 1100M}}}]}
  refused: |-
    pods "quota-exceeded-twice" is forbidden: exceeded quota: compute, requested: limits.memory=1100M,requests.cpu=501m, used: limits.memory=1Gi,requests.cpu=1500m, limited: limits.memory=2Gi,requests.cpu=2

- name: quota-counts-overhead
  namespace: metered
  spec: {runtimeClassName: sandbox, containers: [{name: app, image: app, resources: {limits: {cpu: 300m, memory: 1Gi}}}]}
  refused: |-
    pods "quota-counts-overhead" is forbidden: exceeded quota: compute, requested: limits.memory=1144Mi,requests.cpu=550m, used: limits.memory=1Gi,requests.cpu=1500m, limited: limits.memory=2Gi,requests.cpu=2

- name: quota-on-devices
  namespace: metered
  spec: {containers: [{name: app, image: app, resources: {limits: {cpu: 1m, memory: 1Mi, example.com/gpu: 2, ephemeral-storage: 1Gi, hugepages-2Mi: 6Mi}}}]}
  refused: |-
    pods "quota-on-devices" is forbidden: exceeded quota: compute, requested: hugepages-2Mi=6Mi,requests.ephemeral-storage=1Gi,requests.example.com/gpu=2, used: hugepages-2Mi=0,requests.ephemeral-storage=0,requests.example.com/gpu=0, limited: hugepages-2Mi=4Mi,requests.ephemeral-storage=1G,requests.example.com/gpu=1

- name: quota-on-pod-level
  namespace: metered
  spec: {resources: {limits: {cpu: 1, memory: 1Gi}}, containers: [{name: app, image: app}]}
  refused: |-
    pods "quota-on-pod-level" is forbidden: exceeded quota: compute, requested: requests.cpu=1, used: requests.cpu=1500m, limited: requests.cpu=2

- name: quota-on-count
  namespace: full
  spec: {containers: [{name: app, image: app}]}
  refused: |-
    pods "quota-on-count" is forbidden: exceeded quota: count, requested: count/pods=1,pods=1, used: count/pods=1,pods=1, limited: count/pods=1,pods=1

- name: scope-best-effort
  namespace: scoped
  spec: {containers: [{name: app, image: app}]}
  refused: |-
    pods "scope-best-effort" is forbidden: exceeded quota: best-effort, requested: pods=1, used: pods=0, limited: pods=0

- name: scope-none
  namespace: scoped
  spec: {containers: [{name: app, image: app, resources: {requests: {cpu: 8, memory: 8Gi}}}]}
  stored:
    qosClass: Burstable
    priority: [normal, "100", PreemptLowerPriority]
    containers: {app: {requests: {cpu: '8', memory: 8Gi}}}
    tolerations: *outages

- name: scope-deadline
  namespace: scoped
  spec: {activeDeadlineSeconds: 60, containers: [{name: app, image: app, resources: {requests: {cpu: 2}}}]}
  refused: |-
    pods "scope-deadline" is forbidden: exceeded quota: deadlines, requested: cpu=2, used: cpu=0, limited: cpu=1

- name: scope-class
  namespace: scoped
  spec: {priorityClassName: high, containers: [{name: app, image: app, resources: {requests: {memory: 512Mi}}}]}
  refused: |-
    pods "scope-class" is forbidden: exceeded quota: urgent, requested: memory=512Mi, used: memory=768Mi, limited: memory=1Gi

- name: scope-other-namespaces
  namespace: scoped
  spec: {affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone, labelSelector: {}, namespaceSelector: {}}]}}, containers: [{name: app, image: app, resources: {requests: {cpu: 1}}}]}
  refused: |-
    pods "scope-other-namespaces" is forbidden: exceeded quota: neighbours, requested: pods=1, used: pods=0, limited: pods=0
