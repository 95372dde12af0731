# What is under spec is also a rule file for a Prometheus without the Operator.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: sluice
spec:
  groups:
    - name: sluice
      rules:
        - alert: SluiceAbsent
          expr: absent(sluice_build_info)
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: No Sluice replica is being scraped.
            description: If none is running, writes that a policy with failurePolicy Fail covers are refused.
        - alert: SluiceNoLeader
          expr: max(sluice_leader) == 0
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: No Sluice replica leads.
            description: Webhooks are not updated and background work waits. Look at the Lease sluice-leader.
        - alert: SluiceGlassBroken
          expr: max(sluice_webhook_configurations_suspended) > 0
          labels: {severity: critical}
          annotations:
            summary: Sluice's webhooks are switched off, so policies are not enforced.
            description: Remove the annotation sluice.dev/break-glass from its webhook configurations.
        - alert: SluiceStandingByAlone
          expr: max(sluice_standby_unenforced) > 0
          labels: {severity: critical}
          annotations:
            summary: Sluice stands by and Kyverno has stopped, so policies are not enforced.
            description: Start Kyverno again, or run sluice migrate.
        - alert: SluiceReviewsUnanswered
          expr: |
            sum by (webhook) (rate(sluice_admission_reviews_total{outcome=~"error|overloaded|invalid"}[5m]))
            / sum by (webhook) (rate(sluice_admission_reviews_total[5m])) > 0.01
          for: 10m
          labels: {severity: critical}
          annotations:
            summary: Over 1% of {{ $labels.webhook }} reviews get no verdict.
            description: failurePolicy decides these requests. Sluice's log names each cause.
        - alert: SluiceReviewsSlow
          expr: histogram_quantile(0.99, sum by (webhook, le) (rate(sluice_admission_review_duration_seconds_bucket[5m]))) > 1
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: Over 1% of {{ $labels.webhook }} reviews take more than a second.
            description: A rule's lookups are slow, or so is the storing of UpdateRequests.
        - alert: SluicePolicyNotCompiled
          expr: max(sluice_policies{state="failed"}) > 0
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: "{{ $value }} policies do not compile, and are not enforced."
            description: The Ready condition of each says why.
        - alert: SluiceRuleErrors
          expr: sum by (policy_kind, policy_namespace, policy, rule) (rate(sluice_policy_results_total{result="error", source!="dry_run"}[5m])) > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: Rule {{ $labels.rule }} of policy {{ $labels.policy }} keeps ending in errors.
            description: The policy's Events and reports hold the message.
        - alert: SluiceDispatchFailing
          expr: sum by (outcome) (rate(sluice_dispatch_failures_total{outcome=~"refused|delayed"}[5m])) > 0
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: Background work cannot be stored, so it is {{ $labels.outcome }}.
            description: The PolicyError Events name the cause.
        - alert: SluiceWorkLost
          expr: sum(increase(sluice_dispatch_failures_total{outcome="lost"}[15m])) > 0
          labels: {severity: critical}
          annotations:
            summary: Background work of admitted requests was given up.
            description: The PolicyError Events name the triggers. Write them again to run their rules.
        - alert: SluiceDispatchQueueFilling
          expr: sluice_dispatch_queue_fill_ratio > 0.4
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: The dispatch queue of {{ $labels.instance }} is {{ $value | humanizePercentage }} full.
            description: Once it is full, work is refused, or left to be caught up. Work over a policy's cap may use only half of it.
        - alert: SluiceUpdateRequestStuck
          expr: max(sluice_update_request_oldest_pending_age_seconds) > 300
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: An UpdateRequest has been pending for {{ $value | humanizeDuration }}.
            description: sluice status lists the pending work.
        - alert: SluiceBackgroundWorkFailing
          expr: max(sluice_update_request_triggers{state="failed"}) > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: The background work of {{ $value }} triggers keeps failing.
            description: sluice status lists it, with its cause.
        - alert: SluiceCertificateExpiring
          expr: sluice_certificate_expiry_timestamp_seconds - time() < 7 * 86400
          for: 15m
          labels: {severity: critical}
          annotations:
            summary: The certificate of {{ $labels.instance }} expires in {{ $value | humanizeDuration }}.
            description: It should have been renewed by now. Once it expires, no review reaches Sluice.
        - alert: SluiceEventsDropped
          expr: sum(rate(sluice_events_dropped_total[5m])) > 0
          for: 30m
          labels: {severity: info}
          annotations:
            summary: Sluice keeps dropping Events.
            description: Find the client that repeats its violations, or raise --event-qps.
        - alert: SluiceReportsDropped
          expr: sum(rate(sluice_reports_dropped_total[5m])) > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: Sluice keeps dropping results that were meant for reports.
            description: The next scan restores those of validate rules that run in the background.
