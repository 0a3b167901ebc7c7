# The custom kinds that Berth knows. A file for --kinds has the same form, and a row
# there takes the place of the one here for the same kind.
#
# A VALUE is alternatives, of which the first that is set counts: spec.size|1. A path begins with
# spec, metadata, status, item or ref. A key with dots goes in brackets, and `any` steps into a list.
# A COUNT multiplies values: `spec.groups * spec.size - 1` is groups × (size − 1).
# A CONDITION is VALUE or VALUE=TEXT, or either after `not`.
#
# In a row:
#   names                 the plural, and short names
#   secrets, harmless     more fields that are never stored, and the keys that stay in those
#   status                the keys of the status that a mirror keeps, besides its conditions
#   owners                the kinds between it and its pods
#   label, revisionLabel  the label in which pods have its name, and the one that changes with the template
#   scale                 the field that --replicas and autoscalers set
#   named                 a pod's name and claims pass to its successor
#   ends                  its pods run to completion
#   suspended, finished   conditions under which it has no pods
#   updates               how a new template rolls, by the first whose `when` holds: with `surge` and
#                         `unavailable`, or `switches` to keep all old pods until the new are ready
#   gang                  `when` its pods start together or not at all, and the `least` of them, or else all
#   refers                the `kind`, `group` and `name` of the object that `ref` reads
#   unjudged              fields that make the verdict unknown if they are set
#
# In each of its roles, which is one sort of pod:
#   each, when, name      a list with a role for every `item`; a condition; what its pods are called
#   count, elastic, most  the largest of some counts; that it scales itself; how far
#   template              the path of the pod template
#   container             instead, the main container's name, if a live pod is to be the model
#   fields                where it sets image, resources, containers, nodeSelector, affinity, nodeAffinity,
#                         tolerations, topologySpreadConstraints, priorityClassName or schedulerName
#   labels                those that the operator adds, which tell the roles apart
#   requests, adds        default requests, and more containers
#   storage               each pod's claims, by `name`, `size` and `class`
#   vital                 the workload fails if it loses such a pod

- apiVersion: argoproj.io/v1alpha1
  kind: Rollout
  names: [rollouts, ro]
  owners: [ReplicaSet]
  revisionLabel: rollouts-pod-template-hash
  scale: spec.replicas
  refers: {kind: spec.workloadRef.kind, name: spec.workloadRef.name}
  roles:
    - template: ref.spec.template|spec.template
      count: [spec.replicas|1]
  updates:
    - {when: spec.strategy.blueGreen, switches: true}
    # Behind a router, the stable pods all stay until the canary has taken over.
    - when: spec.strategy.canary.dynamicStableScale
      surge: spec.strategy.canary.maxSurge|25%
      unavailable: spec.strategy.canary.maxUnavailable|25%
    - {when: spec.strategy.canary.trafficRouting, switches: true}
    - surge: spec.strategy.canary.maxSurge|25%
      unavailable: spec.strategy.canary.maxUnavailable|25%
  unjudged:
    - spec.strategy.canary.antiAffinity.requiredDuringSchedulingIgnoredDuringExecution
    - spec.strategy.blueGreen.antiAffinity.requiredDuringSchedulingIgnoredDuringExecution
    - spec.strategy.canary.steps.any.setCanaryScale.replicas # it may be more than spec.replicas

- apiVersion: apps.kruise.io/v1alpha1
  kind: CloneSet
  names: [clonesets, clone]
  revisionLabel: controller-revision-hash
  scale: spec.replicas
  roles:
    - template: spec.template
      count: [spec.replicas|1]
      storage:
        - each: spec.volumeClaimTemplates
          name: item.metadata.name
          size: item.spec.resources.requests.storage
          class: item.spec.storageClassName
  updates:
    - surge: spec.updateStrategy.maxSurge|0
      unavailable: spec.updateStrategy.maxUnavailable|20%

- apiVersion: serving.knative.dev/v1
  kind: Service
  names: [services, ksvc]
  owners: [ReplicaSet, Deployment, Revision]
  label: serving.knative.dev/service
  revisionLabel: serving.knative.dev/revision
  roles:
    - template: spec.template
      container: user-container
      count:
        - spec.template.metadata.annotations[autoscaling.knative.dev/initial-scale]|spec.template.metadata.annotations[autoscaling.knative.dev/initialScale]|1
        - spec.template.metadata.annotations[autoscaling.knative.dev/min-scale]|spec.template.metadata.annotations[autoscaling.knative.dev/minScale]
        - "1" # for the first request
      elastic: true
      most: spec.template.metadata.annotations[autoscaling.knative.dev/max-scale]|spec.template.metadata.annotations[autoscaling.knative.dev/maxScale]
      adds: [{name: queue-proxy, resources: {requests: {cpu: 25m}}}]
  updates: [{switches: true}]

- apiVersion: leaderworkerset.x-k8s.io/v1
  kind: LeaderWorkerSet
  names: [leaderworkersets, lws]
  owners: [StatefulSet, Pod]
  label: leaderworkerset.sigs.k8s.io/name
  scale: spec.replicas
  named: true
  roles:
    - name: leader
      template: spec.leaderWorkerTemplate.leaderTemplate|spec.leaderWorkerTemplate.workerTemplate
      count: [spec.replicas|1]
      labels: {leaderworkerset.sigs.k8s.io/worker-index: "0"}
    - name: worker
      template: spec.leaderWorkerTemplate.workerTemplate
      count: [spec.replicas|1 * spec.leaderWorkerTemplate.size|1 - 1]
  updates:
    - surge: spec.rolloutStrategy.rollingUpdateConfiguration.maxSurge|0
      unavailable: spec.rolloutStrategy.rollingUpdateConfiguration.maxUnavailable|1
  unjudged:
    - metadata.annotations[leaderworkerset.sigs.k8s.io/exclusive-topology]
    - metadata.annotations[leaderworkerset.sigs.k8s.io/subgroup-exclusive-topology]
    - spec.leaderWorkerTemplate.volumeClaimTemplates

- apiVersion: jobset.x-k8s.io/v1alpha2
  kind: JobSet
  names: [jobsets]
  owners: [Job]
  label: jobset.sigs.k8s.io/jobset-name
  ends: true
  suspended: [spec.suspend]
  finished: [status.terminalState]
  roles:
    - each: spec.replicatedJobs
      when: not item.dependsOn
      name: item.name
      template: item.template.spec.template
      count: [item.replicas|1 * item.template.spec.parallelism|1]
      labels: {jobset.sigs.k8s.io/replicatedjob-name: item.name}
  unjudged: ["metadata.annotations[alpha.jobset.sigs.k8s.io/exclusive-topology]", spec.replicatedJobs.any.dependsOn]

- apiVersion: ray.io/v1
  kind: RayCluster
  names: [rayclusters]
  label: ray.io/cluster
  secrets: [rayStartParams, redisPassword]
  suspended: [spec.suspend]
  roles:
    - name: head
      template: spec.headGroupSpec.template
      labels: {ray.io/node-type: head}
    - each: spec.workerGroupSpecs
      when: not item.suspend
      name: item.groupName
      template: item.template
      count: [item.replicas * item.numOfHosts|1, item.minReplicas * item.numOfHosts|1]
      labels: {ray.io/node-type: worker, ray.io/group: item.groupName}
  gang: {when: "metadata.labels[ray.io/gang-scheduling-enabled]"}
  adjust: ray

- apiVersion: ray.io/v1
  kind: RayJob
  names: [rayjobs]
  owners: [RayCluster, Job]
  secrets: [rayStartParams, redisPassword, entrypoint, runtimeEnvYAML]
  ends: true
  suspended: [spec.suspend]
  finished: [status.jobDeploymentStatus=Complete, status.jobDeploymentStatus=Failed]
  roles:
    - name: head
      when: spec.rayClusterSpec
      template: spec.rayClusterSpec.headGroupSpec.template
      labels: {ray.io/node-type: head}
      vital: true
    - name: submitter
      when: spec.submissionMode|K8sJobMode=K8sJobMode
      template: spec.submitterPodTemplate
      container: ray-job-submitter
      requests: {cpu: 500m, memory: 200Mi}
      labels: {batch.kubernetes.io/job-name: metadata.name}
    - each: spec.rayClusterSpec.workerGroupSpecs
      name: item.groupName
      template: item.template
      count: [item.replicas * item.numOfHosts|1, item.minReplicas * item.numOfHosts|1]
      labels: {ray.io/node-type: worker, ray.io/group: item.groupName}
  gang: {when: "metadata.labels[ray.io/gang-scheduling-enabled]"}
  adjust: ray

- apiVersion: kubeflow.org/v1
  kind: PyTorchJob
  names: [pytorchjobs]
  label: training.kubeflow.org/job-name
  ends: true
  suspended: [spec.runPolicy.suspend]
  finished: [status.completionTime]
  roles:
    - name: master
      when: spec.pytorchReplicaSpecs.Master
      template: spec.pytorchReplicaSpecs.Master.template
      count: [spec.pytorchReplicaSpecs.Master.replicas|1]
      labels: {training.kubeflow.org/replica-type: master}
    - name: worker
      when: spec.pytorchReplicaSpecs.Worker
      template: spec.pytorchReplicaSpecs.Worker.template
      count: [spec.pytorchReplicaSpecs.Worker.replicas|1]
      labels: {training.kubeflow.org/replica-type: worker}
  gang: {when: spec.runPolicy.schedulingPolicy, least: spec.runPolicy.schedulingPolicy.minAvailable}

- apiVersion: trainer.kubeflow.org/v1alpha1
  kind: TrainJob
  names: [trainjobs]
  owners: [Job, JobSet]
  label: jobset.sigs.k8s.io/jobset-name
  ends: true
  suspended: [spec.suspend]
  refers: {kind: spec.runtimeRef.kind|ClusterTrainingRuntime, group: trainer.kubeflow.org, name: spec.runtimeRef.name}
  roles:
    # The initializers have ended before the trainers start.
    - each: ref.spec.template.spec.replicatedJobs
      when: item.name=launcher
      name: item.name
      template: item.template.spec.template
      labels: {jobset.sigs.k8s.io/replicatedjob-name: item.name}
    - each: ref.spec.template.spec.replicatedJobs
      when: item.name=node
      name: item.name
      template: item.template.spec.template
      container: node
      count: [spec.trainer.numNodes|ref.spec.mlPolicy.numNodes|1]
      fields: {image: spec.trainer.image, resources: spec.trainer.resourcesPerNode}
      labels: {jobset.sigs.k8s.io/replicatedjob-name: item.name}
  gang: {when: ref.spec.podGroupPolicy}
  unjudged: [spec.runtimePatches, spec.podTemplateOverrides, spec.podSpecOverrides]

- {apiVersion: trainer.kubeflow.org/v1alpha1, kind: TrainingRuntime, names: [trainingruntimes]}
- {apiVersion: trainer.kubeflow.org/v1alpha1, kind: ClusterTrainingRuntime, names: [clustertrainingruntimes], clusterWide: true}

- apiVersion: batch.volcano.sh/v1alpha1
  kind: Job
  names: [jobs, vcjob, vj]
  secrets: [plugins] # ssh takes a private key as an argument
  label: volcano.sh/job-name
  ends: true
  named: true
  finished: [status.state.phase=Completed, status.state.phase=Failed, status.state.phase=Terminated, status.state.phase=Aborted]
  roles:
    - each: spec.tasks
      name: item.name
      template: item.template
      count: [item.replicas]
      fields: {schedulerName: item.template.spec.schedulerName|spec.schedulerName|volcano, priorityClassName: item.template.spec.priorityClassName|spec.priorityClassName}
      labels: {volcano.sh/task-spec: item.name}
  gang: {least: spec.minAvailable}

- apiVersion: sparkoperator.k8s.io/v1beta2
  kind: SparkApplication
  names: [sparkapplications, sparkapp]
  secrets: [sparkConf, hadoopConf, javaOptions]
  harmless:
    [spark.driver.cores, spark.driver.memory, spark.driver.memoryOverhead,
     spark.executor.instances, spark.executor.cores, spark.executor.memory, spark.executor.memoryOverhead]
  owners: [Pod]
  label: sparkoperator.k8s.io/app-name
  ends: true
  suspended: [spec.suspend]
  finished: [status.applicationState.state=COMPLETED, status.applicationState.state=FAILED]
  roles:
    - name: driver
      template: spec.driver.template
      container: spark-kubernetes-driver
      labels: {spark-role: driver}
      vital: true
      fields:
        nodeSelector: spec.driver.nodeSelector|spec.nodeSelector
        affinity: spec.driver.affinity
        tolerations: spec.driver.tolerations
        priorityClassName: spec.driver.priorityClassName
        schedulerName: spec.driver.schedulerName|spec.batchScheduler
        containers: spec.driver.sidecars
    - name: executor
      template: spec.executor.template
      container: spark-kubernetes-executor
      count:
        - spec.executor.instances|spec.sparkConf[spark.executor.instances]|1
        - spec.dynamicAllocation.initialExecutors
        - spec.dynamicAllocation.minExecutors
      elastic: true
      most: spec.dynamicAllocation.maxExecutors
      labels: {spark-role: executor}
      fields:
        nodeSelector: spec.executor.nodeSelector|spec.nodeSelector
        affinity: spec.executor.affinity
        tolerations: spec.executor.tolerations
        priorityClassName: spec.executor.priorityClassName
        schedulerName: spec.executor.schedulerName|spec.batchScheduler
        containers: spec.executor.sidecars
  gang: {when: spec.batchScheduler}
  adjust: spark

- apiVersion: keda.sh/v1alpha1
  kind: ScaledJob
  names: [scaledjobs, sj]
  secrets: [triggers]
  owners: [Job]
  label: scaledjob.keda.sh/name
  roles:
    # With nothing to do it has no Job, but it must be able to run one.
    - template: spec.jobTargetRef.template
      count: [spec.jobTargetRef.parallelism|1, spec.minReplicaCount * spec.jobTargetRef.parallelism|1]
      elastic: true
      most: spec.maxReplicaCount|100 * spec.jobTargetRef.parallelism|1

- {apiVersion: keda.sh/v1alpha1, kind: ScaledObject, names: [scaledobjects, so], secrets: [triggers]}

- apiVersion: postgresql.cnpg.io/v1
  kind: Cluster
  names: [clusters]
  secrets: [bootstrap, externalClusters, postgresql, backup]
  label: cnpg.io/cluster
  scale: spec.instances
  named: true
  suspended: ["metadata.annotations[cnpg.io/hibernation]=on"]
  roles:
    - container: postgres
      count: [spec.instances|1]
      labels: {cnpg.io/podRole: instance}
      fields:
        image: spec.imageName
        resources: spec.resources
        nodeSelector: spec.affinity.nodeSelector
        nodeAffinity: spec.affinity.nodeAffinity
        tolerations: spec.affinity.tolerations
        topologySpreadConstraints: spec.topologySpreadConstraints
        priorityClassName: spec.priorityClassName
        schedulerName: spec.schedulerName
      storage:
        - {name: pgdata, size: spec.storage.size, class: spec.storage.storageClass}
        - {name: pg-wal, size: spec.walStorage.size, class: spec.walStorage.storageClass}
  updates: [{surge: "0", unavailable: "1"}]
  unjudged: [spec.plugins, spec.affinity.additionalPodAffinity, spec.affinity.additionalPodAntiAffinity]
  adjust: cloudnativepg

- apiVersion: kafka.strimzi.io/v1beta2
  kind: KafkaNodePool
  names: [kafkanodepools, knp]
  owners: [StrimziPodSet]
  label: strimzi.io/pool-name
  scale: spec.replicas
  named: true
  roles:
    - container: kafka
      count: [spec.replicas]
      labels: {strimzi.io/cluster: "metadata.labels[strimzi.io/cluster]"}
      fields:
        resources: spec.resources
        affinity: spec.template.pod.affinity
        tolerations: spec.template.pod.tolerations
        topologySpreadConstraints: spec.template.pod.topologySpreadConstraints
        priorityClassName: spec.template.pod.priorityClassName
        schedulerName: spec.template.pod.schedulerName
      storage:
        - {name: data, size: spec.storage.size, class: spec.storage.class}
        - {each: spec.storage.volumes, name: item.id, size: item.size, class: item.class}
  updates: [{surge: "0", unavailable: "1"}]

- apiVersion: monitoring.coreos.com/v1
  kind: Prometheus
  names: [prometheuses, prom]
  secrets: [remoteWrite, remoteRead, apiserverConfig, additionalArgs]
  owners: [StatefulSet]
  label: operator.prometheus.io/name
  scale: spec.replicas
  named: true
  roles:
    - container: prometheus
      count: [spec.replicas|1 * spec.shards|1]
      labels: {app.kubernetes.io/name: prometheus, prometheus: metadata.name}
      fields:
        image: spec.image|spec.version
        resources: spec.resources
        containers: spec.containers
        nodeSelector: spec.nodeSelector
        affinity: spec.affinity
        tolerations: spec.tolerations
        topologySpreadConstraints: spec.topologySpreadConstraints
        priorityClassName: spec.priorityClassName
      storage:
        - name: db
          size: spec.storage.volumeClaimTemplate.spec.resources.requests.storage
          class: spec.storage.volumeClaimTemplate.spec.storageClassName
  updates: [{surge: "0", unavailable: "1"}]
  unjudged: [spec.thanos, spec.initContainers, spec.serviceAccountName, spec.runtimeClassName]

- apiVersion: kubevirt.io/v1
  kind: VirtualMachine
  names: [virtualmachines, vm, vms]
  secrets: [cloudInitNoCloud, cloudInitConfigDrive]
  owners: [VirtualMachineInstance]
  label: vm.kubevirt.io/name
  named: true
  suspended: [spec.runStrategy=Halted, spec.running=false]
  roles:
    - container: compute
      fields:
        nodeSelector: spec.template.spec.nodeSelector
        affinity: spec.template.spec.affinity
        tolerations: spec.template.spec.tolerations
        topologySpreadConstraints: spec.template.spec.topologySpreadConstraints
        priorityClassName: spec.template.spec.priorityClassName
        schedulerName: spec.template.spec.schedulerName
  # A change counts from the next restart, which must then fit.
  updates: [{surge: "0", unavailable: "1"}]
  unjudged: [spec.instancetype]
  adjust: kubevirt

- {apiVersion: kueue.x-k8s.io/v1beta2, kind: Workload, names: [workloads, wl]}

- {apiVersion: karpenter.sh/v1, kind: NodePool, names: [nodepools], clusterWide: true}
- {apiVersion: karpenter.sh/v1, kind: NodeClaim, names: [nodeclaims], clusterWide: true, status: [nodeName, capacity, allocatable]}
- {apiVersion: karpenter.k8s.aws/v1, kind: EC2NodeClass, names: [ec2nodeclasses, ec2nc], clusterWide: true, secrets: [userData], status: [subnets]}
