# A critical alert means that some keys are not being answered. A warning can wait for working hours.
# Each runbook_url is relative to the checkout: put the address of your copy in front.
groups:
  - name: weighvane-service
    rules:
      - alert: WeighvaneInstanceDown
        expr: up{job="weighvane"} == 0 or absent(up{job="weighvane"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: 'Prometheus cannot scrape {{ or $labels.instance "any instance" }}.'
          runbook_url: docs/runbook.md#instance_down

      - alert: WeighvanePartitionStopped
        expr: weighvane_stopped_partitions > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.instance }} has stopped {{ $value }} of its partitions: {{ $labels.cause }}.'
          runbook_url: 'docs/runbook.md#{{ $labels.cause }}'

      - alert: WeighvanePartitionWaiting
        expr: sum without (state) (weighvane_partitions{state=~"starting|waiting"}) > 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.instance }} is waiting for Kafka or Redis on {{ $value }} of its partitions.'
          runbook_url: docs/runbook.md#partition_waiting

      - alert: WeighvaneOutsideGroup
        expr: weighvane_group_joined == 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.instance }} cannot join its consumer group.'
          runbook_url: docs/runbook.md#rebalancing

      - alert: WeighvanePartitionUnowned
        expr: max by (job) (weighvane_topic_partitions) - sum by (job) (weighvane_partitions) > 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: 'No instance owns {{ $value }} of the partitions.'
          runbook_url: docs/runbook.md#partition_unowned

      # The window is shorter than "for", so that one rollout does not fire it.
      - alert: WeighvaneRebalancing
        expr: increase(weighvane_rebalances_total[10m]) > 3
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: 'The partitions of {{ $labels.instance }} keep being reassigned.'
          runbook_url: docs/runbook.md#rebalancing

      # More than a minute of work at the present pace, whatever that pace is.
      - alert: WeighvaneLagging
        expr: sum without (partition) (weighvane_lag_records) > 100 + 60 * rate(weighvane_records_total[5m])
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }} is {{ $value | humanize }} records behind.'
          runbook_url: docs/runbook.md#lag

      - alert: WeighvaneCheckpointsFailing
        expr: increase(weighvane_checkpoint_failures_total[3m]) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.instance }} cannot store what it learns.'
          runbook_url: docs/runbook.md#checkpoints_failing

  - name: weighvane-models
    rules:
      # A model that has just started learns nothing until its first outcome, or for a bandit until
      # its first window ends. Raise "for" if that takes longer than two hours.
      - alert: WeighvaneNotLearning
        expr: |
          sum by (job, model) (increase(weighvane_learned_rounds_total[1h])) == 0
          and sum by (job, model) (increase(weighvane_events_total[1h])) > 0
        for: 2h
        labels: {severity: warning}
        annotations:
          summary: 'Model {{ $labels.model }} gets events but learns nothing.'
          runbook_url: docs/runbook.md#not_learning

      # An expert that is retired for all keys loses its series, which ends this alert.
      - alert: WeighvaneExpertSilent
        expr: |
          sum by (job, model, expert) (increase(weighvane_expert_rounds_total[1h])) == 0
          and sum by (job, model, expert) (increase(weighvane_expert_rounds_total[2d])) > 0
          and sum by (job, model, expert) (weighvane_expert_rounds_total)
          and on (job, model) sum by (job, model) (increase(weighvane_learned_rounds_total[1h])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: 'Expert {{ $labels.expert }} has stopped sending forecasts to model {{ $labels.model }}.'
          runbook_url: docs/runbook.md#expert_silent

      - alert: WeighvaneRejections
        expr: |
          sum by (job, model, reason) (rate(weighvane_rejections_total[5m]))
          / ignoring (reason) group_left sum by (job, model) (rate(weighvane_events_total[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: '{{ $value | humanizePercentage }} of the events for {{ or $labels.model "no known model" }} are rejected as {{ $labels.reason }}.'
          runbook_url: docs/runbook.md#rejections

      - alert: WeighvaneRoundsExpiring
        expr: |
          sum by (job, model) (rate(weighvane_expired_rounds_total[1h]))
          / sum by (job, model) (
              rate(weighvane_expired_rounds_total[1h]) + rate(weighvane_learned_rounds_total[1h]) + rate(weighvane_skipped_rounds_total[1h])
          ) > 0.05
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: '{{ $value | humanizePercentage }} of the rounds of {{ $labels.model }} expire unfinished.'
          runbook_url: docs/runbook.md#expired_rounds

      # Bandits are left out: over a thousand trials, chance alone would fire it.
      - alert: WeighvaneWorseThanAverage
        expr: |
          (sum by (job, model) (weighvane_recent_loss{of="learner"}) - sum by (job, model) (weighvane_recent_loss{of="even"}))
          / abs(sum by (job, model) (weighvane_recent_loss{of="even"})) > 0.1
          unless on (job, model) weighvane_model_info{kind="bandit"}
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: 'Model {{ $labels.model }} loses {{ $value | humanizePercentage }} more than the plain average of its experts.'
          runbook_url: docs/runbook.md#worse_than_average

      - alert: WeighvaneInputsClamped
        expr: sum by (job, model) (rate(weighvane_clamps_total[5m])) / sum by (job, model) (rate(weighvane_events_total[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: 'Model {{ $labels.model }} gets numbers outside its range.'
          runbook_url: docs/runbook.md#bad_feed

      - alert: WeighvaneFormulasFailing
        expr: sum by (job, model) (rate(weighvane_formula_failures_total[5m])) / sum by (job, model) (rate(weighvane_events_total[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: 'A formula of model {{ $labels.model }} keeps failing.'
          runbook_url: docs/runbook.md#bad_feed

      - alert: WeighvaneSampleRatio
        expr: max by (job, model, key) (weighvane_learner_sample_ratio_warning) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: 'The trials of {{ $labels.model }} do not fit the probabilities they were drawn with.'
          runbook_url: docs/runbook.md#bad_feed

  - name: weighvane-settings
    rules:
      - alert: WeighvaneReloadFailed
        expr: weighvane_config_last_reload_successful == 0 or weighvane_config_in_force == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }} does not run under the settings in its file.'
          runbook_url: docs/runbook.md#reload_failed

  - name: weighvane-sources
    rules:
      - alert: WeighvaneSourcePaused
        expr: max by (job, source) (weighvane_source_paused) == 1
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: 'Source {{ $labels.source }} cannot be read.'
          runbook_url: docs/runbook.md#source_paused

      - alert: WeighvaneSourceLagging
        expr: max by (job, source) (weighvane_source_delay_seconds) > 60
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: 'Source {{ $labels.source }} is {{ $value | humanizeDuration }} behind.'
          runbook_url: docs/runbook.md#source_lagging

      # A loss is often counted before a new process is first scraped, where increase() cannot see it.
      - alert: WeighvaneSourceLostRecords
        expr: |
          weighvane_source_records_total{result="lost"} > 0
          unless weighvane_source_records_total == weighvane_source_records_total offset 1h
        labels: {severity: warning}
        annotations:
          summary: 'Retention removed records of source {{ $labels.source }} before they were read.'
          runbook_url: docs/runbook.md#source_lagging
