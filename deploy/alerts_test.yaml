# For `promtool test rules`: every alert fires when it should, and none when all is well.
rule_files: [chart/monitoring/alerts.yaml]
tests:
  - name: all is well
    interval: 1m
    input_series:
      - {series: 'berth_ready', values: 1x90}
      - {series: 'berth_leader{instance="a"}', values: 1x90}
      - {series: 'berth_leader{instance="b"}', values: 0x90}
      - {series: 'berth_mirror_staleness_seconds', values: 60x90}
      - {series: 'berth_replica_staleness_seconds', values: 30x90}
      - {series: 'berth_mirror_unread_kinds', values: 0x90}
      - {series: 'berth_mirror_lag_seconds_bucket{le="1"}', values: 0+100x90}
      - {series: 'berth_mirror_lag_seconds_bucket{le="+Inf"}', values: 0+100x90}
      - {series: 'rpc_server_call_duration_seconds_count{rpc_method="berth.v1.GateService/Gate", rpc_response_status_code="NOT_FOUND"}', values: 0+100x90}
      - {series: 'rpc_server_call_duration_seconds_count{rpc_method="berth.v1.GateService/Gate", rpc_response_status_code="INTERNAL"}', values: 0+1x90}
      - {series: 'berth_agreement_checked_total{result="agreed"}', values: 0+100x90}
      - {series: 'berth_agreement_checked_total{result="mismatched"}', values: 0+1x90}
      - {series: 'berth_extender_questions_total{result="answered"}', values: 0+100x90}
      - {series: 'berth_extender_questions_total{result="failed"}', values: 0+1x90}
      - {series: 'berth_extender_whole_node_calls_total', values: 0x90}
      - {series: 'berth_webhook_reviews_total{result="passed"}', values: 0+10x90}
      - {series: 'berth_webhook_reviews_total{result="failed"}', values: 0+1x90}
      - {series: 'berth_pending_pods{cause="gated"}', values: 9x90}
      - {series: 'berth_pending_pods{cause="fits"}', values: 9x90}
      - {series: 'berth_pending_pods{cause="resources"}', values: 0x80 9x9} # not for long
      - {series: 'berth_refused_workloads', values: 0x90}
      - {series: 'berth_fragile_workloads{loss="zone"}', values: 0x90}
      - {series: 'berth_fragile_workloads{loss="node"}', values: 0x90}
      - {series: 'berth_undrainable_nodes', values: 0x90}
      - {series: 'berth_unrestartable_workloads', values: 0x90}
      - {series: 'berth_capped_autoscalers', values: 0x90}
      - {series: 'berth_standing_age_seconds{topic="drain"}', values: 3600x90}
      - {series: 'berth_standing_age_seconds{topic="pending", instance="a"}', values: 1x90}
      - {series: 'berth_standing_age_seconds{topic="pending", instance="b"}', values: 3600x90}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 90m, exp_samples: []}

  - name: nothing is scraped
    interval: 1m
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="BerthAbsent"}', value: 1}

  - name: all is wrong
    interval: 1m
    input_series:
      - {series: 'berth_ready', values: 0x90}
      - {series: 'berth_leader', values: 0x90}
      - {series: 'berth_mirror_staleness_seconds', values: 0+60x90}
      - {series: 'berth_replica_staleness_seconds', values: 0+60x90}
      - {series: 'berth_mirror_unread_kinds', values: 1x90}
      - {series: 'berth_mirror_lag_seconds_bucket{le="2.5"}', values: 0+90x90}
      - {series: 'berth_mirror_lag_seconds_bucket{le="+Inf"}', values: 0+100x90}
      - {series: 'rpc_server_call_duration_seconds_count{rpc_method="berth.v1.GateService/Gate", rpc_response_status_code="OK"}', values: 0+90x90}
      - {series: 'rpc_server_call_duration_seconds_count{rpc_method="berth.v1.GateService/Gate", rpc_response_status_code="INTERNAL"}', values: 0+10x90}
      - {series: 'berth_agreement_checked_total{result="agreed"}', values: 0+90x90}
      - {series: 'berth_agreement_checked_total{result="mismatched"}', values: 0+10x90}
      - {series: 'berth_extender_questions_total{result="answered"}', values: 0+80x90}
      - {series: 'berth_extender_questions_total{result="stale"}', values: 0+20x90}
      - {series: 'berth_extender_whole_node_calls_total', values: 0+1x90}
      - {series: 'berth_webhook_reviews_total{result="skipped"}', values: 0+100x90}
      - {series: 'berth_webhook_reviews_total{result="failed"}', values: 0+1x90}
      - {series: 'berth_pending_pods{cause="resources", instance="a"}', values: 3x90}
      - {series: 'berth_pending_pods{cause="resources", instance="b"}', values: 3x90}
      - {series: 'berth_pending_pods{cause="cordon"}', values: 1x90}
      - {series: 'berth_refused_workloads', values: 1x90}
      - {series: 'berth_fragile_workloads{loss="zone"}', values: 1x90}
      - {series: 'berth_fragile_workloads{loss="node"}', values: 1x90}
      - {series: 'berth_undrainable_nodes', values: 1x90}
      - {series: 'berth_unrestartable_workloads', values: 1x90}
      - {series: 'berth_capped_autoscalers', values: 1x90}
      - {series: 'berth_standing_age_seconds{topic="pending"}', values: 0+60x90}
      - {series: 'berth_standing_age_seconds{topic="drain"}', values: 10000+60x90}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 90m
        exp_samples:
          - {labels: '{alertname="BerthNotReady"}', value: 1}
          - {labels: '{alertname="BerthMirrorStale"}', value: 1}
          - {labels: '{alertname="BerthMirrorSlow"}', value: 1}
          - {labels: '{alertname="BerthCannotReadKinds"}', value: 1}
          - {labels: '{alertname="BerthReplicaStale"}', value: 1}
          - {labels: '{alertname="BerthHasNoLeader"}', value: 1}
          - {labels: '{alertname="BerthCallsFail"}', value: 1}
          - {labels: '{alertname="BerthDisagrees"}', value: 1}
          - {labels: '{alertname="BerthExtenderPassesThrough"}', value: 1}
          - {labels: '{alertname="BerthExtenderSpoilsScores"}', value: 1}
          - {labels: '{alertname="BerthWebhookPassesThrough"}', value: 1}
          - {labels: '{alertname="BerthPodsStayPending"}', value: 2} # one for each cause, not for each replica
          - {labels: '{alertname="BerthPodsAreNeverCreated"}', value: 1}
          - {labels: '{alertname="BerthZoneLossWouldHarm"}', value: 1}
          - {labels: '{alertname="BerthNodeLossWouldHarm"}', value: 1}
          - {labels: '{alertname="BerthNodesCannotBeDrained"}', value: 1}
          - {labels: '{alertname="BerthRestartsWouldStall"}', value: 1}
          - {labels: '{alertname="BerthAutoscalersAreCapped"}', value: 1}
          - {labels: '{alertname="BerthStandingAnswersAreOld"}', value: 2}
