# A Prometheus rule file. docs/telemetry.md lists the alerts.
groups:
  - name: berth
    rules:
      - alert: BerthAbsent
        expr: absent(berth_ready)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No Berth server is being scraped. The shims pass everything through, and holds keep no room.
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
          summary: "{{ $labels.instance }} answers from a mirror that is {{ $value | humanizeDuration }} old. The API server may be out of reach, or the disk full."
      - alert: BerthMirrorSlow
        expr: histogram_quantile(0.99, sum by (namespace, job, le) (rate(berth_mirror_lag_seconds_bucket[10m]))) > 2
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The cluster's changes wait {{ $value | humanizeDuration }} to be committed. Look at the disk and the CPU.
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
          summary: "{{ $labels.instance }} has lost etcd, and refuses writes."
      - alert: BerthHasNoLeader
        expr: sum by (namespace, job) (berth_leader) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica mirrors the cluster or expires holds.
      - alert: BerthCallsFail
        expr: |
          sum by (namespace, job) (rate(rpc_server_call_duration_seconds_count{rpc_method=~"berth.v1.*", rpc_response_status_code=~"UNKNOWN|INTERNAL|UNAVAILABLE|DATA_LOSS"}[5m]))
            / sum by (namespace, job) (rate(rpc_server_call_duration_seconds_count{rpc_method=~"berth.v1.*"}[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of calls fail through no fault of their callers. See the server's log."
      - alert: BerthDisagrees
        expr: |
          sum by (namespace, job) (increase(berth_agreement_checked_total{result="mismatched"}[1h]))
            / (sum by (namespace, job) (increase(berth_agreement_checked_total[1h])) > 100) > 0.02
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Berth disputes {{ $value | humanizePercentage }} of the scheduler's verdicts. It may lack the scheduler's configuration.
      - alert: BerthExtenderPassesThrough
        expr: |
          sum by (namespace, job) (rate(berth_extender_questions_total{result!="answered"}[5m]))
            / sum by (namespace, job) (rate(berth_extender_questions_total[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The extender gets no fresh answer for {{ $value | humanizePercentage }} of its questions, so holds keep no room.
