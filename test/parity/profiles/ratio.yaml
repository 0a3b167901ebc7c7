apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - schedulerName: default-scheduler
    pluginConfig:
      - name: NodeResourcesFit
        args:
          ignoredResources: [example.com/gpu]
          ignoredResourceGroups: [vendor.io]
          scoringStrategy:
            type: RequestedToCapacityRatio
            resources:
              - {name: cpu, weight: 3}
              - {name: memory, weight: 2}
              - {name: example.com/gpu, weight: 4}
            requestedToCapacityRatio:
              shape:
                - {utilization: 10, score: 0}
                - {utilization: 65, score: 10}
                - {utilization: 90, score: 3}
      - name: VolumeBinding
        args:
          shape:
            - {utilization: 0, score: 2}
            - {utilization: 50, score: 10}
            - {utilization: 100, score: 5}
      - name: InterPodAffinity
        args:
          hardPodAffinityWeight: 0
          ignorePreferredTermsOfExistingPods: true
