apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - schedulerName: default-scheduler
    pluginConfig:
      - name: NodeResourcesFit
        args:
          scoringStrategy:
            type: LeastAllocated
            resources:
              - {name: memory, weight: 3}
              - {name: vendor.io/fpga, weight: 2}
      - name: PodTopologySpread
        args:
          defaultingType: List
  - schedulerName: second-scheduler
    plugins:
      postFilter:
        disabled:
          - name: "*"
      score:
        disabled:
          - name: "*"
        enabled:
          - {name: NodeResourcesFit, weight: 2}
          - name: InterPodAffinity
    pluginConfig:
      - name: NodeResourcesFit
        args:
          scoringStrategy:
            type: MostAllocated
