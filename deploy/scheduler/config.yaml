# kube-scheduler --config, with berth-extender beside it. See docs/extender.md.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
# With --config, kube-scheduler ignores --kubeconfig. Inside a pod, leave this out.
clientConnection:
  kubeconfig: /etc/kubernetes/scheduler.conf
# Offer every node that fits. A sample could lack the node of a pod's hold, or have
# only nodes that are held for others.
percentageOfNodesToScore: 100
extenders:
  - urlPrefix: http://127.0.0.1:7402
    filterVerb: filter
    prioritizeVerb: prioritize
    # Without this, the scheduler can evict pods from a node that the extender then rejects.
    preemptVerb: preempt
    # Berth's best node gains 100 for each unit of weight. No built-in score has more than 3.
    weight: 5
    # Keep this true. Otherwise the scheduler scores every node as if it were empty, in either mode.
    nodeCacheCapable: true
    # Keep scheduling when the extender is down.
    ignorable: true
    # Calls are serial, so every pod waits for a slow one. Keep this above the extender's --timeout.
    httpTimeout: 500ms
    # Over a network, change urlPrefix to https and add:
    # enableHTTPS: true
    # tlsConfig:
    #   caFile: /etc/berth/extender-ca.crt
    #   certFile: /etc/berth/scheduler.crt
    #   keyFile: /etc/berth/scheduler.key
