apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - schedulerName: default-scheduler
    plugins:
      multiPoint:
        enabled:
          - {name: TaintToleration, weight: 1}
          - {name: ImageLocality, weight: 4}
        disabled:
          - name: NodePorts
      filter:
        enabled:
          - name: InterPodAffinity
          - name: NodeResourcesFit
      score:
        enabled:
          - {name: PodTopologySpread, weight: 5}
        disabled:
          - name: NodeResourcesBalancedAllocation
    pluginConfig:
      - name: NodeAffinity
        args:
          addedAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms:
                - matchExpressions:
                    - {key: rack, operator: NotIn, values: [r3]}
            preferredDuringSchedulingIgnoredDuringExecution:
              - weight: 30
                preference:
                  matchExpressions:
                    - {key: disk, operator: In, values: [ssd]}
      - name: PodTopologySpread
        args:
          defaultingType: List
          defaultConstraints:
            - {maxSkew: 2, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule}
            - {maxSkew: 1, topologyKey: rack, whenUnsatisfiable: ScheduleAnyway, nodeTaintsPolicy: Honor}
      - name: InterPodAffinity
        args:
          hardPodAffinityWeight: 40
