# Prometheus alert rules for noflip. docs/on-call.md explains the thresholds and what to do.
# Only NoflipServerDown depends on the scrape job's name.
groups:
  - name: noflip-answers
    rules:
      - alert: NoflipDevFlipsOverBudget
        expr: |
          max by (model) (noflip_negative_flip_rate)
            > max by (model) (noflip_negative_flip_budget)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            The live release of {{ $labels.model }} breaks {{ $value | humanizePercentage }} of its
            dev rows, which is over its budget.
          runbook: >-
            `noflip history {{ $labels.model }}` shows what changed. A higher alpha breaks fewer
            rows: try `noflip retune {{ $labels.model }} --alpha A --dry-run`.

      # Only random samples estimate the rate: complaints are chosen for being wrong.
      - alert: NoflipSampledFlipsOverBudget
        expr: |
          sum by (model) (increase(noflip_feedback_flips_total{source="sample", direction="negative"}[6h]))
            / (sum by (model) (increase(noflip_feedback_rows_total{source="sample"}[6h])) >= 200)
            > max by (model) (noflip_negative_flip_budget)
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: >-
            {{ $labels.model }} broke {{ $value | humanizePercentage }} of the sampled traffic of the
            last 6 hours, which is over its budget.
          runbook: >-
            Gather the rows with `noflip datasets add {{ $labels.model }} --from feedback`, and choose
            an alpha with `noflip sweep {{ $labels.model }} --data DATASET`. Then retune, or
            `noflip rollback {{ $labels.model }}`.

      - alert: NoflipCanaryOverBudget
        expr: max by (model) (noflip_canary_over_budget_timestamp_seconds > 0) > time() - 3600
        labels: {severity: warning}
        annotations:
          summary: The canary of {{ $labels.model }} broke too many sampled answers, and was ended.
          runbook: >-
            All requests go to the live release again. `noflip status {{ $labels.model }}` has the
            figures. Try a higher alpha, or more rows.

      # The rate of the last 15 minutes, less that of the 6 hours before, or 0 if they had no rows.
      - alert: NoflipDisagreementJump
        expr: |
          sum by (model) (increase(noflip_shadow_disagreements_total{against="old"}[15m]))
            / (sum by (model) (increase(noflip_shadow_rows_total{against="old"}[15m])) >= 200)
          -
          sum by (model) (increase(noflip_shadow_disagreements_total{against="old"}[6h] offset 15m))
            / clamp_min(sum by (model) (increase(noflip_shadow_rows_total{against="old"}[6h] offset 15m)), 1)
          > 0.05
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.model }} disagrees with its old model on a further
            {{ $value | humanizePercentage }} of live texts.
          runbook: >-
            If `noflip history {{ $labels.model }}` shows a release just before, check that it was
            meant to change so much, or `noflip rollback {{ $labels.model }}`. If not, the traffic
            has changed: see which labels grew on the dashboard.

      # A pin made from a complaint starts out broken, so its author gets time to fix it.
      - alert: NoflipPinBroken
        expr: max by (model) (noflip_pins{state="broken"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.model }} gets {{ $value }} of its pins wrong."
          runbook: >-
            `noflip pins list {{ $labels.model }}` shows which. Run
            `noflip explain {{ $labels.model }} TEXT` for each, and follow its advice.

  - name: noflip-service
    rules:
      - alert: NoflipServerDown
        expr: up{job="noflip"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The server at {{ $labels.instance }} cannot be scraped.
          runbook: >-
            Try `noflip status`, and read the server's log. It answers only once its live blends are
            loaded. A restart loses nothing, and resumes its jobs.

      - alert: NoflipModelDown
        expr: min by (instance, model) (noflip_model_up) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.model }} cannot answer on {{ $labels.instance }}."
          runbook: >-
            `noflip status {{ $labels.model }}` gives the cause. If a file of the live release is
            damaged, `noflip rollback {{ $labels.model }}` or restore the data folder.

      - alert: NoflipFileLost
        expr: max by (instance, model, kind) (noflip_model_problem) > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "A file that {{ $labels.model }} needs is missing or damaged: {{ $labels.kind }}."
          runbook: >-
            `noflip status {{ $labels.model }}` names the file, and what would fail without it.
            Restore it from a backup, which needs no restart.

      - alert: NoflipPredictSlow
        expr: |
          histogram_quantile(0.99,
            sum by (model, le) (rate(noflip_predict_duration_seconds_bucket[5m]))) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            One request in a hundred to {{ $labels.model }} takes {{ $value | humanizeDuration }} or
            more.
          runbook: >-
            A long queue time on the dashboard means too much traffic for the device. Otherwise look
            for large requests, and for training with `noflip jobs list`.

      # Leaves out the codes that are a caller's doing, such as NOT_FOUND.
      - alert: NoflipPredictFailing
        expr: |
          sum by (instance) (rate(noflip_requests_total{method=~"Predict|ModelInfer",
              code=~"RESOURCE_EXHAUSTED|UNAVAILABLE|INTERNAL|DATA_LOSS|UNKNOWN"}[5m]))
            / sum by (instance) (rate(noflip_requests_total{method=~"Predict|ModelInfer"}[5m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of predictions fail on {{ $labels.instance }}."
          runbook: >-
            RESOURCE_EXHAUSTED on the dashboard means that the queue is full: shed load, or add
            cores. For any other code, see `noflip status` and the server's log.

      - alert: NoflipDatabaseDown
        expr: noflip_database_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot reach the database."
          runbook: >-
            Predictions go on, but `noflip retune` and every other change fail, and a server that
            restarts does not come back. The server's log has the cause.

      - alert: NoflipReplicasDiffer
        expr: count by (model) (count by (model, release) (noflip_release_info)) > 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The replicas serve {{ $value }} different releases of {{ $labels.model }}.
          runbook: >-
            `noflip history {{ $labels.model }}` shows the newest. A replica that cannot load it
            keeps its earlier one, and its log says why.

      - alert: NoflipCredentialsRefused
        expr: noflip_credentials_current == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: A change to the access or TLS files is not in effect on {{ $labels.instance }}.
          runbook: >-
            The server's log names the file and the fault. Until it is mended a restart fails, and
            after a change to who may call, only predictions go on. Then try `noflip status`.

      # Leaves out the jobs that were refused for their input, whose callers have been told why.
      - alert: NoflipJobFailed
        expr: |
          sum by (instance, kind) (increase(noflip_jobs_finished_total{state="failed"}[30m]))
            - sum by (instance, kind) (increase(noflip_jobs_refused_total[30m])) > 0.5
        labels: {severity: warning}
        annotations:
          summary: A job of kind {{ $labels.kind }} has failed on {{ $labels.instance }}.
          runbook: >-
            Find it with `noflip jobs list`; `noflip jobs show ID` gives the cause. Start it again
            with a new request id.
