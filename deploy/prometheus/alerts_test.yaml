# Run with: promtool test rules deploy/prometheus/alerts_test.yaml
# Most cases also have a series, or a time, at which the alert must stay quiet.
rule_files: [alerts.yaml]
evaluation_interval: 1m
tests:
  - name: one instance goes down
    interval: 1m
    input_series:
      - {series: 'up{job="weighvane",instance="a"}', values: 1 0x5}
      - {series: 'up{job="weighvane",instance="b"}', values: 1x6}
    alert_rule_test:
      - {eval_time: 2m, alertname: WeighvaneInstanceDown}
      - eval_time: 3m
        alertname: WeighvaneInstanceDown
        exp_alerts:
          - exp_labels: {job: weighvane, severity: critical, instance: a}
            exp_annotations:
              summary: 'Prometheus cannot scrape a.'
              runbook_url: docs/runbook.md#instance_down

  - name: no instance is left
    interval: 1m
    alert_rule_test:
      - eval_time: 3m
        alertname: WeighvaneInstanceDown
        exp_alerts:
          - exp_labels: {job: weighvane, severity: critical}
            exp_annotations:
              summary: 'Prometheus cannot scrape any instance.'
              runbook_url: docs/runbook.md#instance_down

  - name: partitions stop
    interval: 1m
    input_series:
      - {series: 'weighvane_stopped_partitions{job="weighvane",instance="a",cause="state_lost"}', values: 2x3}
      - {series: 'weighvane_stopped_partitions{job="weighvane",instance="a",cause="log_replaced"}', values: 0x3}
    alert_rule_test:
      - eval_time: 1m
        alertname: WeighvanePartitionStopped
        exp_alerts:
          - exp_labels: {job: weighvane, severity: critical, instance: a, cause: state_lost}
            exp_annotations:
              summary: 'a has stopped 2 of its partitions: state_lost.'
              runbook_url: docs/runbook.md#state_lost

  - name: a partition waits while another instance starts normally
    interval: 1m
    input_series:
      - {series: 'weighvane_partitions{job="weighvane",instance="a",state="waiting"}', values: 1x5}
      - {series: 'weighvane_partitions{job="weighvane",instance="b",state="starting"}', values: 3 0x4}
      - {series: 'weighvane_partitions{job="weighvane",instance="b",state="running"}', values: 0 3x4}
    alert_rule_test:
      - eval_time: 3m
        alertname: WeighvanePartitionWaiting
        exp_alerts:
          - exp_labels: {job: weighvane, severity: critical, instance: a}
            exp_annotations:
              summary: 'a is waiting for Kafka or Redis on 1 of its partitions.'
              runbook_url: docs/runbook.md#partition_waiting

  - name: an instance never joins
    interval: 1m
    input_series:
      - {series: 'weighvane_group_joined{job="weighvane",instance="a"}', values: 0x5}
      - {series: 'weighvane_group_joined{job="weighvane",instance="b"}', values: 0 1x4}
    alert_rule_test:
      - eval_time: 3m
        alertname: WeighvaneOutsideGroup
        exp_alerts:
          - exp_labels: {job: weighvane, severity: critical, instance: a}
            exp_annotations:
              summary: 'a cannot join its consumer group.'
              runbook_url: docs/runbook.md#rebalancing

  - name: every instance has joined, but a partition was left out
    interval: 1m
    input_series:
      - {series: 'weighvane_topic_partitions{job="weighvane",instance="a"}', values: 4x9}
      - {series: 'weighvane_topic_partitions{job="weighvane",instance="b"}', values: 4x9}
      - {series: 'weighvane_partitions{job="weighvane",instance="a",state="running"}', values: 2x9}
      - {series: 'weighvane_partitions{job="weighvane",instance="b",state="running"}', values: 2x4 1x4}
    alert_rule_test:
      - {eval_time: 4m, alertname: WeighvanePartitionUnowned}
      - eval_time: 8m
        alertname: WeighvanePartitionUnowned
        exp_alerts:
          - exp_labels: {job: weighvane, severity: critical}
            exp_annotations:
              summary: 'No instance owns 1 of the partitions.'
              runbook_url: docs/runbook.md#partition_unowned

  - name: endless rebalances, against one rollout
    interval: 1m
    input_series:
      - {series: 'weighvane_rebalances_total{job="weighvane",instance="a"}', values: 0+1x30}
      - {series: 'weighvane_rebalances_total{job="weighvane",instance="b"}', values: 0+2x4 8x25}
    alert_rule_test:
      - {eval_time: 17m, alertname: WeighvaneRebalancing}
      - eval_time: 25m
        alertname: WeighvaneRebalancing
        exp_alerts:
          - exp_labels: {job: weighvane, severity: warning, instance: a}
            exp_annotations:
              summary: 'The partitions of a keep being reassigned.'
              runbook_url: docs/runbook.md#rebalancing

  - name: the same lag on a slow and a fast instance
    interval: 1m
    input_series:
      - {series: 'weighvane_lag_records{job="weighvane",instance="a",partition="0"}', values: 2000x15}
      - {series: 'weighvane_lag_records{job="weighvane",instance="a",partition="1"}', values: 3000x15}
      - {series: 'weighvane_records_total{job="weighvane",instance="a"}', values: 0+600x15}
      - {series: 'weighvane_lag_records{job="weighvane",instance="b",partition="2"}', values: 5000x15}
      - {series: 'weighvane_records_total{job="weighvane",instance="b"}', values: 0+600000x15}
    alert_rule_test:
      - eval_time: 15m
        alertname: WeighvaneLagging
        exp_alerts:
          - exp_labels: {job: weighvane, severity: warning, instance: a}
            exp_annotations:
              summary: 'a is 5k records behind.'
              runbook_url: docs/runbook.md#lag

  - name: checkpoints keep failing, against one failure
    interval: 1m
    input_series:
      - {series: 'weighvane_checkpoint_failures_total{job="weighvane",instance="a"}', values: 0+3x10}
      - {series: 'weighvane_checkpoint_failures_total{job="weighvane",instance="b"}', values: 0 1x9}
    alert_rule_test:
      - eval_time: 6m
        alertname: WeighvaneCheckpointsFailing
        exp_alerts:
          - exp_labels: {job: weighvane, severity: critical, instance: a}
            exp_annotations:
              summary: 'a cannot store what it learns.'
              runbook_url: docs/runbook.md#checkpoints_failing

  - name: a stuck model, an idle one, and a bandit in its first window
    interval: 1m
    input_series:
      - {series: 'weighvane_events_total{job="weighvane",instance="a",model="load"}', values: 0+10x130}
      - {series: 'weighvane_learned_rounds_total{job="weighvane",instance="a",model="load"}', values: 0x130}
      - {series: 'weighvane_events_total{job="weighvane",instance="a",model="idle"}', values: 5x130}
      - {series: 'weighvane_learned_rounds_total{job="weighvane",instance="a",model="idle"}', values: 5x130}
      - {series: 'weighvane_events_total{job="weighvane",instance="a",model="button"}', values: 0+10x130}
      - {series: 'weighvane_learned_rounds_total{job="weighvane",instance="a",model="button"}', values: 0x60 10+10x69}
    alert_rule_test:
      - eval_time: 125m
        alertname: WeighvaneNotLearning
        exp_alerts:
          - exp_labels: {job: weighvane, severity: warning, model: load}
            exp_annotations:
              summary: 'Model load gets events but learns nothing.'
              runbook_url: docs/runbook.md#not_learning

  - name: rejections are a share of all instances' events
    interval: 1m
    input_series:
      - {series: 'weighvane_events_total{job="weighvane",instance="a",model="load"}', values: 0+100x15}
      - {series: 'weighvane_events_total{job="weighvane",instance="b",model="load"}', values: 0+100x15}
      - {series: 'weighvane_rejections_total{job="weighvane",instance="a",model="load",reason="no_value"}', values: 0+50x15}
      - {series: 'weighvane_rejections_total{job="weighvane",instance="a",model="load",reason="late"}', values: 0+8x15}
    alert_rule_test:
      - eval_time: 15m
        alertname: WeighvaneRejections
        exp_alerts:
          - exp_labels: {job: weighvane, severity: warning, model: load, reason: no_value}
            exp_annotations:
              summary: '25% of the events for load are rejected as no_value.'
              runbook_url: docs/runbook.md#rejections

  - name: records that name no model
    interval: 1m
    input_series:
      - {series: 'weighvane_events_total{job="weighvane",instance="a"}', values: 0+10x15}
      - {series: 'weighvane_rejections_total{job="weighvane",instance="a",reason="invalid_json"}', values: 0+10x15}
    alert_rule_test:
      - eval_time: 15m
        alertname: WeighvaneRejections
        exp_alerts:
          - exp_labels: {job: weighvane, severity: warning, reason: invalid_json}
            exp_annotations:
              summary: '100% of the events for no known model are rejected as invalid_json.'
              runbook_url: docs/runbook.md#rejections

  - name: rounds expire, against a frozen model that loses few
    interval: 1m
    input_series:
      - {series: 'weighvane_expired_rounds_total{job="weighvane",instance="a",model="load"}', values: 0+10x20}
      - {series: 'weighvane_learned_rounds_total{job="weighvane",instance="a",model="load"}', values: 0+30x20}
      - {series: 'weighvane_skipped_rounds_total{job="weighvane",instance="a",model="load"}', values: 0x20}
      - {series: 'weighvane_expired_rounds_total{job="weighvane",instance="a",model="frozen"}', values: 0+1x20}
      - {series: 'weighvane_learned_rounds_total{job="weighvane",instance="a",model="frozen"}', values: 0x20}
      - {series: 'weighvane_skipped_rounds_total{job="weighvane",instance="a",model="frozen"}', values: 0+99x20}
    alert_rule_test:
      - eval_time: 20m
        alertname: WeighvaneRoundsExpiring
        exp_alerts:
          - exp_labels: {job: weighvane, severity: warning, model: load}
            exp_annotations:
              summary: '25% of the rounds of load expire unfinished.'
              runbook_url: docs/runbook.md#expired_rounds

  - name: a model trails the average, against growing wealth and a bandit
    interval: 1m
    input_series:
      - {series: 'weighvane_recent_loss{job="weighvane",instance="a",model="load",of="learner"}', values: 150x61}
      - {series: 'weighvane_recent_loss{job="weighvane",instance="a",model="load",of="even"}', values: 100x61}
      - {series: 'weighvane_recent_loss{job="weighvane",instance="a",model="wealth",of="learner"}', values: -15x61}
      - {series: 'weighvane_recent_loss{job="weighvane",instance="a",model="wealth",of="even"}', values: -10x61}
      - {series: 'weighvane_recent_loss{job="weighvane",instance="a",model="button",of="learner"}', values: -40x61}
      - {series: 'weighvane_recent_loss{job="weighvane",instance="a",model="button",of="even"}', values: -50x61}
      - {series: 'weighvane_model_info{job="weighvane",instance="a",model="button",kind="bandit"}', values: 1x61}
    alert_rule_test:
      - eval_time: 61m
        alertname: WeighvaneWorseThanAverage
        exp_alerts:
          - exp_labels: {job: weighvane, severity: warning, model: load}
            exp_annotations:
              summary: 'Model load loses 50% more than the plain average of its experts.'
              runbook_url: docs/runbook.md#worse_than_average

  - name: bad feeds
    interval: 1m
    input_series:
      - {series: 'weighvane_events_total{job="weighvane",instance="a",model="load"}', values: 0+100x15}
      - {series: 'weighvane_events_total{job="weighvane",instance="a",model="demand"}', values: 0+100x15}
      - {series: 'weighvane_clamps_total{job="weighvane",instance="a",model="load"}', values: 0+20x15}
      - {series: 'weighvane_clamps_total{job="weighvane",instance="a",model="demand"}', values: 0+1x15}
      - {series: 'weighvane_formula_failures_total{job="weighvane",instance="a",model="load"}', values: 0+1x15}
      - {series: 'weighvane_formula_failures_total{job="weighvane",instance="a",model="demand"}', values: 0+100x15}
      - {series: 'weighvane_learner_sample_ratio_warning{job="weighvane",instance="a",model="button",key="eu",horizon="0"}', values: 1x15}
      - {series: 'weighvane_learner_sample_ratio_warning{job="weighvane",instance="a",model="button",key="us",horizon="0"}', values: 0x15}
    alert_rule_test:
      - eval_time: 15m
        alertname: WeighvaneInputsClamped
        exp_alerts:
          - exp_labels: {job: weighvane, severity: warning, model: load}
            exp_annotations:
              summary: 'Model load gets numbers outside its range.'
              runbook_url: docs/runbook.md#bad_feed
      - eval_time: 15m
        alertname: WeighvaneFormulasFailing
        exp_alerts:
          - exp_labels: {job: weighvane, severity: warning, model: demand}
            exp_annotations:
              summary: 'A formula of model demand keeps failing.'
              runbook_url: docs/runbook.md#bad_feed
      - eval_time: 15m
        alertname: WeighvaneSampleRatio
        exp_alerts:
          - exp_labels: {job: weighvane, severity: warning, model: button, key: eu}
            exp_annotations:
              summary: 'The trials of button do not fit the probabilities they were drawn with.'
              runbook_url: docs/runbook.md#bad_feed

  - name: a source pauses, falls behind and loses records
    interval: 1m
    input_series:
      - {series: 'weighvane_source_paused{job="weighvane",instance="a",source="readings"}', values: 1x20}
      - {series: 'weighvane_source_paused{job="weighvane",instance="a",source="forecasts"}', values: 0x20}
      - {series: 'weighvane_source_delay_seconds{job="weighvane",instance="a",source="readings"}', values: 0+60x20}
      - {series: 'weighvane_source_delay_seconds{job="weighvane",instance="a",source="purchases"}', values: 1x20}
      - {series: 'weighvane_source_records_total{job="weighvane",instance="a",source="readings",result="lost"}', values: 7x70}
      - {series: 'weighvane_source_records_total{job="weighvane",instance="a",source="readings",result="relayed"}', values: 0+5x70}
    alert_rule_test:
      - eval_time: 3m
        alertname: WeighvaneSourcePaused
        exp_alerts:
          - exp_labels: {job: weighvane, severity: critical, source: readings}
            exp_annotations:
              summary: 'Source readings cannot be read.'
              runbook_url: docs/runbook.md#source_paused
      - eval_time: 12m
        alertname: WeighvaneSourceLagging
        exp_alerts:
          - exp_labels: {job: weighvane, severity: warning, source: readings}
            exp_annotations:
              summary: 'Source readings is 12m 0s behind.'
              runbook_url: docs/runbook.md#source_lagging
      - eval_time: 1m
        alertname: WeighvaneSourceLostRecords
        exp_alerts:
          - exp_labels: {job: weighvane, instance: a, severity: warning, source: readings, result: lost}
            exp_annotations:
              summary: 'Retention removed records of source readings before they were read.'
              runbook_url: docs/runbook.md#source_lagging
      - {eval_time: 65m, alertname: WeighvaneSourceLostRecords}

  - name: one expert stops, while another moves to a new instance, one is retired and a whole model rests
    interval: 5m
    input_series:
      - {series: 'weighvane_learned_rounds_total{job="weighvane",instance="a",model="load"}', values: 0+10x40}
      - {series: 'weighvane_expert_rounds_total{job="weighvane",instance="a",model="load",expert="gam"}', values: 0+10x12 120x27}
      - {series: 'weighvane_expert_rounds_total{job="weighvane",instance="a",model="load",expert="moved"}', values: 0+10x12 120x27}
      - {series: 'weighvane_expert_rounds_total{job="weighvane",instance="b",model="load",expert="moved"}', values: _x12 0+10x28}
      - {series: 'weighvane_expert_rounds_total{job="weighvane",instance="a",model="load",expert="retired"}', values: 0+10x12 120x12 stale}
      - {series: 'weighvane_expert_rounds_total{job="weighvane",instance="a",model="load",expert="long_gone"}', values: 0x40}
      - {series: 'weighvane_learned_rounds_total{job="weighvane",instance="a",model="daily"}', values: 0 50x39}
      - {series: 'weighvane_expert_rounds_total{job="weighvane",instance="a",model="daily",expert="gam"}', values: 0 50x39}
    alert_rule_test:
      - {eval_time: 2h, alertname: WeighvaneExpertSilent}
      - eval_time: 2h30m
        alertname: WeighvaneExpertSilent
        exp_alerts:
          - exp_labels: {job: weighvane, severity: warning, model: load, expert: gam}
            exp_annotations:
              summary: 'Expert gam has stopped sending forecasts to model load.'
              runbook_url: docs/runbook.md#expert_silent

  - name: an expert misses a daily batch
    interval: 5m
    input_series:
      - {series: 'weighvane_learned_rounds_total{job="weighvane",model="load"}', values: 0 50x287 100x20}
      - {series: 'weighvane_expert_rounds_total{job="weighvane",model="load",expert="gbm"}', values: 0 50x287 100x20}
      - {series: 'weighvane_expert_rounds_total{job="weighvane",model="load",expert="gam"}', values: 0 50x308}
    alert_rule_test:
      - {eval_time: 23h, alertname: WeighvaneExpertSilent}
      - eval_time: 24h30m
        alertname: WeighvaneExpertSilent
        exp_alerts:
          - exp_labels: {job: weighvane, severity: warning, model: load, expert: gam}
            exp_annotations:
              summary: 'Expert gam has stopped sending forecasts to model load.'
              runbook_url: docs/runbook.md#expert_silent

  - name: one instance cannot reload, and another was passed over only briefly
    interval: 1m
    input_series:
      - {series: 'weighvane_config_last_reload_successful{job="weighvane",instance="a"}', values: 1 0x20}
      - {series: 'weighvane_config_in_force{job="weighvane",instance="b"}', values: 1 0x5 1x15}
    alert_rule_test:
      - {eval_time: 9m, alertname: WeighvaneReloadFailed}
      - eval_time: 15m
        alertname: WeighvaneReloadFailed
        exp_alerts:
          - exp_labels: {job: weighvane, instance: a, severity: warning}
            exp_annotations:
              summary: 'a does not run under the settings in its file.'
              runbook_url: docs/runbook.md#reload_failed
