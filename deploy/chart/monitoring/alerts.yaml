# A Prometheus rule file. docs/telemetry.md lists the alerts.
groups:
  - name: berth
    rules:
      - alert: BerthAbsent
        expr: absent(berth_ready)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No Berth server is being scraped. The shims pass everything through, and holds keep no room. `berth status` tells whether one answers.
      - alert: BerthNotReady
        expr: berth_ready == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has not finished reading its cluster. `berth status` gives the cause."
      - alert: BerthMirrorStale
        expr: berth_mirror_staleness_seconds > 120
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} answers from a mirror that is {{ $value | humanizeDuration }} old. The API server may be out of reach, or the disk full: `berth status` says which."
      - alert: BerthMirrorSlow
        expr: histogram_quantile(0.99, sum by (namespace, job, le) (rate(berth_mirror_lag_seconds_bucket[10m]))) > 2
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The cluster's changes wait {{ $value | humanizeDuration }} to be committed. Look at the disk and the CPU. `berth history` shows what keeps changing.
      - alert: BerthCannotReadKinds
        expr: berth_mirror_unread_kinds > 0
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.instance }} decides without {{ $value }} kinds of object. `berth status` names them."
      - alert: BerthReplicaStale
        expr: berth_replica_staleness_seconds > 60
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has lost etcd, and refuses writes. `berth status` gives the cause."
      - alert: BerthHasNoLeader
        expr: sum by (namespace, job) (berth_leader) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica mirrors the cluster or expires holds. `berth status` says how each stands.
      - alert: BerthCallsFail
        expr: |
          sum by (namespace, job) (rate(rpc_server_call_duration_seconds_count{rpc_method=~"berth.v1.*", rpc_response_status_code=~"UNKNOWN|INTERNAL|UNAVAILABLE|DATA_LOSS"}[5m]))
            / sum by (namespace, job) (rate(rpc_server_call_duration_seconds_count{rpc_method=~"berth.v1.*"}[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of calls fail through no fault of their callers. See the server's log, and `berth status`."
      - alert: BerthDisagrees
        expr: |
          sum by (namespace, job) (increase(berth_agreement_checked_total{result="mismatched"}[1h]))
            / (sum by (namespace, job) (increase(berth_agreement_checked_total[1h])) > 100) > 0.02
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Berth disputes {{ $value | humanizePercentage }} of the scheduler's verdicts. It may lack the scheduler's configuration. `berth status` lists the mismatches.
      - alert: BerthExtenderPassesThrough
        expr: |
          sum by (namespace, job) (rate(berth_extender_questions_total{result!="answered"}[5m]))
            / sum by (namespace, job) (rate(berth_extender_questions_total[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The extender gets no fresh answer for {{ $value | humanizePercentage }} of its questions, so holds keep no room. Its log and `berth status` give the cause.
      - alert: BerthExtenderSpoilsScores
        expr: sum by (namespace, job) (increase(berth_extender_whole_node_calls_total[30m])) > 0
        labels: {severity: critical}
        annotations:
          summary: "kube-scheduler scores every node as if it were empty. `kubectl logs` of berth-extender says why. Set `nodeCacheCapable: true` in the scheduler's configuration of the extender."
      - alert: BerthWebhookPassesThrough
        expr: |
          sum by (namespace, job) (increase(berth_webhook_reviews_total{result=~"stale|failed"}[30m]))
            / sum by (namespace, job) (increase(berth_webhook_reviews_total{result!="skipped"}[30m])) > 0.5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The webhook admits {{ $value | humanizePercentage }} of workloads unjudged. Its log and `berth status` give the cause.
  # These are about the cluster, and need standing answers. Each replica has its own.
  - name: berth-standing
    rules:
      - alert: BerthPodsStayPending
        expr: max by (namespace, job, cause) (berth_pending_pods{cause!~"fits|preempts|gated"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} pods have no node, for the cause {{ $labels.cause }}. `berth explain --pending` gives the fixes."
      - alert: BerthPodsAreNeverCreated
        expr: max by (namespace, job) (berth_refused_workloads) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} workloads lack pods that the API server refuses. `berth standing` lists them, and `berth explain KIND/NAME` gives the fix."
      - alert: BerthZoneLossWouldHarm
        expr: max by (namespace, job) (berth_fragile_workloads{loss="zone"}) > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "{{ $value }} workloads would not survive the loss of a zone. `berth resilience` says why."
      - alert: BerthNodeLossWouldHarm
        expr: max by (namespace, job) (berth_fragile_workloads{loss="node"}) > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "{{ $value }} workloads would not survive the loss of one node. `berth resilience --by node` says why."
      - alert: BerthNodesCannotBeDrained
        expr: max by (namespace, job) (berth_undrainable_nodes) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} nodes could not be drained without harm. `berth standing` lists them, and `berth whatif --drain NODE` says why."
      - alert: BerthRestartsWouldStall
        expr: max by (namespace, job) (berth_unrestartable_workloads) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} workloads would stall at their next rollout. `berth standing` lists them, and `berth rollout KIND/NAME` gives the fix."
      - alert: BerthAutoscalersAreCapped
        expr: max by (namespace, job) (berth_capped_autoscalers) > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "{{ $value }} autoscalers could not reach their maximum. `berth standing` lists them, and `berth capacity KIND/NAME` says why."
      - alert: BerthStandingAnswersAreOld
        expr: |
          min by (namespace, job, topic) (berth_standing_age_seconds{topic=~"pending|uncreated"}) > 600
            or min by (namespace, job, topic) (berth_standing_age_seconds) > 3 * 3600
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The answer about {{ $labels.topic }} is {{ $value | humanizeDuration }} old, and so are its alerts. `berth standing` shows any error; if there is none, raise --standing-cpu."
