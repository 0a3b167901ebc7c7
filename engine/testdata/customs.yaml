apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: acme, annotations: {pods: 3 acme 500m}}
spec:
  replicas: 3
  selector: {matchLabels: {app: acme}}
  strategy: {canary: {steps: [{setWeight: 20}, {pause: {}}]}}
  template:
    metadata: {labels: {app: acme}}
    spec: {containers: [{name: app, image: acme/app, resources: {requests: {cpu: 500m}}}]}
---
apiVersion: apps.kruise.io/v1alpha1
kind: CloneSet
metadata: {name: acme, annotations: {pods: 2 acme 250m}}
spec:
  replicas: 2
  selector: {matchLabels: {app: acme}}
  template:
    metadata: {labels: {app: acme}}
    spec: {containers: [{name: app, image: acme/app, resources: {limits: {cpu: 250m}}, volumeMounts: [{name: data, mountPath: /data}]}]}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], storageClassName: disk, resources: {requests: {storage: 20Gi}}}
---
apiVersion: serving.knative.dev/v1
kind: Service
metadata: {name: acme, annotations: {pods: 2 acme 125m}}
spec:
  template:
    metadata: {annotations: {autoscaling.knative.dev/min-scale: "2", autoscaling.knative.dev/max-scale: "5"}}
    spec:
      containerConcurrency: 10
      containers: [{image: acme/app, resources: {requests: {cpu: 100m}}}]
---
apiVersion: leaderworkerset.x-k8s.io/v1
kind: LeaderWorkerSet
metadata: {name: acme, annotations: {pods: "2 acme-leader 1000m, 6 acme-worker 2000m"}}
spec:
  replicas: 2
  leaderWorkerTemplate:
    size: 4
    leaderTemplate: {spec: {containers: [{name: app, image: acme/app, resources: {requests: {cpu: 1}}}]}}
    workerTemplate: {spec: {containers: [{name: app, image: acme/app, resources: {requests: {cpu: 2}}}]}}
---
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata: {name: acme, annotations: {pods: "1 acme-driver 100m, 6 acme-workers 1000m"}}
spec:
  replicatedJobs:
    - name: driver
      template: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: app, image: acme/app, resources: {requests: {cpu: 100m}}}]}}}}
    - name: workers
      replicas: 2
      template:
        spec:
          parallelism: 3
          completions: 3
          template: {spec: {restartPolicy: Never, containers: [{name: app, image: acme/app, resources: {requests: {cpu: 1}}}]}}
---
apiVersion: ray.io/v1
kind: RayCluster
metadata: {name: acme, annotations: {pods: "1 acme-head 1500m, 1 acme-small 500m, 4 acme-tpu 2000m"}}
spec:
  enableInTreeAutoscaling: true
  headGroupSpec:
    rayStartParams: {}
    template: {spec: {containers: [{name: ray-head, image: acme/ray, resources: {limits: {cpu: 1}}}]}}
  workerGroupSpecs:
    - groupName: tpu
      replicas: 2
      numOfHosts: 2
      template: {spec: {containers: [{name: ray-worker, image: acme/ray, resources: {requests: {cpu: 2}}}]}}
    - groupName: small
      replicas: 0
      minReplicas: 1
      template: {spec: {containers: [{name: ray-worker, image: acme/ray, resources: {requests: {cpu: 500m}}}]}}
---
apiVersion: ray.io/v1
kind: RayJob
metadata: {name: acme, annotations: {pods: "1 acme-head 1000m, 1 acme-submitter 500m, 2 acme-cpu 2000m"}}
spec:
  entrypoint: python acme.py
  rayClusterSpec:
    headGroupSpec: {template: {spec: {containers: [{name: ray-head, image: acme/ray, resources: {requests: {cpu: 1}}}]}}}
    workerGroupSpecs:
      - groupName: cpu
        replicas: 2
        template: {spec: {containers: [{name: ray-worker, image: acme/ray, resources: {requests: {cpu: 2}}}]}}
---
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata: {name: acme, annotations: {pods: "1 acme-master 1000m, 3 acme-worker 4000m"}}
spec:
  runPolicy: {schedulingPolicy: {minAvailable: 4}}
  pytorchReplicaSpecs:
    Master:
      restartPolicy: OnFailure
      template: {spec: {containers: [{name: pytorch, image: acme/train, resources: {requests: {cpu: 1}}}]}}
    Worker:
      replicas: 3
      template: {spec: {containers: [{name: pytorch, image: acme/train, resources: {limits: {cpu: 4, example.com/gpu: 1}}}]}}
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: ClusterTrainingRuntime
metadata: {name: acme-torch}
spec:
  mlPolicy: {numNodes: 1, torch: {numProcPerNode: auto}}
  template:
    spec:
      replicatedJobs:
        - name: dataset-initializer
          template: {spec: {template: {spec: {containers: [{name: dataset-initializer, image: acme/fetch}]}}}}
        - name: node
          template: {spec: {template: {spec: {containers: [{name: node, image: acme/torch}]}}}}
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata: {name: acme, annotations: {pods: 2 acme-node 3000m}}
spec:
  runtimeRef: {name: acme-torch}
  trainer: {numNodes: 2, resourcesPerNode: {requests: {cpu: 3}}}
---
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata: {name: acme, annotations: {pods: "1 acme-ps 1000m, 2 acme-trainer 2000m"}}
spec:
  minAvailable: 3
  schedulerName: volcano
  tasks:
    - {name: ps, replicas: 1, template: {spec: {containers: [{name: app, image: acme/tf, resources: {requests: {cpu: 1}}}]}}}
    - {name: trainer, replicas: 2, template: {spec: {containers: [{name: app, image: acme/tf, resources: {requests: {cpu: 2}}}]}}}
---
apiVersion: sparkoperator.k8s.io/v1beta2
kind: SparkApplication
metadata: {name: acme, annotations: {pods: "1 acme-driver 200m, 3 acme-executor 2000m"}}
spec:
  type: Scala
  mode: cluster
  image: acme/spark
  driver: {cores: 1, coreRequest: 200m, memory: 512m}
  sparkConf: {spark.executor.instances: "3", spark.hadoop.password: acme}
  executor: {cores: 2, memory: 8g, tolerations: [{key: acme, operator: Exists, effect: NoSchedule}]}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledJob
metadata: {name: acme, annotations: {pods: 2 acme 300m}}
spec:
  maxReplicaCount: 10
  jobTargetRef:
    parallelism: 2
    template: {spec: {restartPolicy: Never, containers: [{name: app, image: acme/app, resources: {requests: {cpu: 300m}}}]}}
  triggers: [{type: rabbitmq, metadata: {queueName: acme}}]
---
apiVersion: postgresql.cnpg.io/v1
kind: Cluster
metadata: {name: acme, annotations: {pods: 3 acme 2000m}}
spec:
  instances: 3
  resources: {requests: {cpu: 2, memory: 4Gi}}
  storage: {size: 100Gi, storageClass: disk}
  walStorage: {size: 10Gi, storageClass: disk}
  affinity: {topologyKey: topology.kubernetes.io/zone, tolerations: [{key: acme, operator: Exists}]}
---
apiVersion: kafka.strimzi.io/v1beta2
kind: KafkaNodePool
metadata: {name: acme, labels: {strimzi.io/cluster: events}, annotations: {pods: 3 acme 1500m}}
spec:
  replicas: 3
  roles: [broker]
  resources: {requests: {cpu: 1500m}}
  storage: {type: jbod, volumes: [{id: 0, type: persistent-claim, size: 100Gi, class: disk}]}
---
apiVersion: monitoring.coreos.com/v1
kind: Prometheus
metadata: {name: acme, annotations: {pods: 4 acme 1100m}}
spec:
  replicas: 2
  shards: 2
  resources: {requests: {cpu: 1}}
  containers: [{name: config-reloader, resources: {requests: {cpu: 100m}}}]
  storage: {volumeClaimTemplate: {spec: {storageClassName: disk, resources: {requests: {storage: 50Gi}}}}}
---
apiVersion: kubevirt.io/v1
kind: VirtualMachine
metadata: {name: acme, annotations: {pods: 1 acme 400m}}
spec:
  runStrategy: Always
  template:
    spec:
      domain:
        cpu: {cores: 2, sockets: 2}
        memory: {guest: 4Gi}
        devices: {gpus: [{name: g, deviceName: example.com/gpu}]}
