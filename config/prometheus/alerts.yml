# Prometheus's alert rules for Faultline, scraped as the job "faultline". See docs/alerting.md.
groups:
  # Leave this group out if an Alertmanager notifier is configured, or each fault pages twice.
  - name: faultline-faults
    rules:
      - alert: FaultlineFaults
        expr: faultline_faults_alerting{kind!="telemetry"} > 0
        annotations:
          summary: "Open {{ $labels.kind }} faults in the fabric: {{ $value }}"
          description: "`faultline faults` names the places and the next steps."
      - alert: FaultlineBlindSpot
        expr: faultline_faults_alerting{kind="telemetry"} > 0
        for: 1m
        annotations:
          summary: Faultline cannot see a part of the fabric
          description: "`faultline faults` says which, and why."

  - name: faultline-itself
    rules:
      - alert: FaultlineDown
        expr: up{job="faultline"} == 0 or absent(up{job="faultline"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Faultline does not answer, so nobody is told of faults
          description: Check faultline-localizer, and the token and the certificate of the scrape.
      - alert: FaultlineProberDown
        expr: faultline_prober_up == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "A prober of plane {{ $labels.plane }} is silent"
          description: Check faultline-prober.
      - alert: FaultlineCollectorDown
        expr: faultline_collector_up == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "A collector of plane {{ $labels.plane }} is silent"
          description: Check faultline-collector.
      - alert: FaultlineCoverageLow
        expr: sum without (state) (faultline_links{state="unknown"}) / sum without (state) (faultline_links) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the links are not being tested"
          description: "`faultline status` says why."
      - alert: FaultlineOverloaded
        expr: faultline_collector_shedding > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "A collector of plane {{ $labels.plane }} judges only some of the probes"
          description: Give it more workers, or lower prober.rate.
      - alert: FaultlineHistoryDegraded
        expr: faultline_localizer_history_ok == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: The history is not being written; detection goes on
          description: "`faultline status` names the cause, such as a full disk."
      - alert: FaultlineReloadRefused
        expr: faultline_localizer_reload_ok == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A reload was refused, so the files differ from what is running
          description: "`faultline status` names the cause. Mend it before the next restart."
      - alert: FaultlineSteeringStuck
        expr: faultline_localizer_steering_stuck == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The steering hook keeps failing, so switches may be half changed and no action begins
          description: "`faultline actions` shows the stuck one, and `faultline action show` the hook's message."
      - alert: FaultlineKafkaSilent
        expr: faultline_localizer_kafka_silent_seconds > 300
        labels: {severity: warning}
        annotations:
          summary: "No Kafka broker has taken a heartbeat for {{ $value | humanizeDuration }}"
          description: Fault events wait in the outbox, and the other topics lose records.
      - alert: FaultlineNotifierFailing
        expr: faultline_notifier_failing == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The receiver of notifier {{ $labels.notifier }} is not being told of faults"
          description: The localizer's log names the cause.
      - alert: FaultlineNoticesDropped
        expr: increase(faultline_notifier_dropped_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "Notifier {{ $labels.notifier }} has dropped notices"
          description: Its receiver rejected them, or its queue was full.
