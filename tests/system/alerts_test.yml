# For `promtool test rules`: each alert fires when it should, not before, and ends.
rule_files: [../../config/prometheus/alerts.yml]
tests:
  - name: a fault pages at once, and no longer when it is silenced
    interval: 1m
    input_series:
      - {series: 'faultline_faults_open{kind="loss"}', values: 0 2 2}
      - {series: 'faultline_faults_silenced', values: 0 0 2}
      - {series: 'faultline_faults_alerting{kind="loss",severity="critical"}', values: 0 2 0}
    alert_rule_test:
      - {alertname: FaultlineFaults, eval_time: 0m}
      - {alertname: FaultlineFaults, eval_time: 2m}
      - alertname: FaultlineFaults
        eval_time: 1m
        exp_alerts:
          - exp_labels: {kind: loss, severity: critical}
            exp_annotations:
              summary: "Open loss faults in the fabric: 2"
              description: "`faultline faults` names the places and the next steps."
  - name: a blind spot pages only if it lasts
    interval: 1m
    input_series:
      - {series: 'faultline_faults_alerting{kind="telemetry",severity="warning"}', values: 1 0 1 1 0}
    alert_rule_test:
      - {alertname: FaultlineFaults, eval_time: 0m}
      - {alertname: FaultlineBlindSpot, eval_time: 0m}
      - {alertname: FaultlineBlindSpot, eval_time: 4m}
      - alertname: FaultlineBlindSpot
        eval_time: 3m
        exp_alerts:
          - exp_labels: {kind: telemetry, severity: warning}
            exp_annotations:
              summary: "Faultline cannot see a part of the fabric"
              description: "`faultline faults` says which, and why."
  - name: a restart does not page, and an outage does
    interval: 1m
    input_series:
      - {series: 'up{job="faultline"}', values: 1 0 1 0 0 0 1}
      - {series: 'up{job="other"}', values: 0x6}
    alert_rule_test:
      - {alertname: FaultlineDown, eval_time: 1m}
      - {alertname: FaultlineDown, eval_time: 4m}
      - {alertname: FaultlineDown, eval_time: 6m}
      - alertname: FaultlineDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {job: faultline, severity: critical}
            exp_annotations:
              summary: "Faultline does not answer, so nobody is told of faults"
              description: "Check faultline-localizer, and the token and the certificate of the scrape."
  - name: so does a scrape that was never set up
    interval: 1m
    input_series:
      - {series: 'up{job="other"}', values: 1x3}
    alert_rule_test:
      - {alertname: FaultlineDown, eval_time: 1m}
      - alertname: FaultlineDown
        eval_time: 2m
        exp_alerts:
          - exp_labels: {job: faultline, severity: critical}
            exp_annotations:
              summary: "Faultline does not answer, so nobody is told of faults"
              description: "Check faultline-localizer, and the token and the certificate of the scrape."
  - name: a silent prober
    interval: 1m
    input_series:
      - {series: 'faultline_prober_up{plane="0"}', values: 1x4}
      - {series: 'faultline_prober_up{plane="1"}', values: 1 0 0 0 1}
    alert_rule_test:
      - {alertname: FaultlineProberDown, eval_time: 2m}
      - {alertname: FaultlineProberDown, eval_time: 4m}
      - alertname: FaultlineProberDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: {plane: "1", severity: warning}
            exp_annotations:
              summary: "A prober of plane 1 is silent"
              description: "Check faultline-prober."
  - name: a silent collector
    interval: 1m
    input_series:
      - {series: 'faultline_collector_up{plane="0"}', values: 1x4}
      - {series: 'faultline_collector_up{plane="1"}', values: 1 0 0 0 1}
    alert_rule_test:
      - {alertname: FaultlineCollectorDown, eval_time: 2m}
      - {alertname: FaultlineCollectorDown, eval_time: 4m}
      - alertname: FaultlineCollectorDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: {plane: "1", severity: warning}
            exp_annotations:
              summary: "A collector of plane 1 is silent"
              description: "Check faultline-collector."
  - name: a tenth of the links may be unknown, and faulty ones are known
    interval: 1m
    input_series:
      - {series: 'faultline_links{state="unknown"}', values: 10x14 25x10 0}
      - {series: 'faultline_links{state="faulty"}', values: 20x26}
      - {series: 'faultline_links{state="healthy"}', values: 70x14 55x10 80}
    alert_rule_test:
      - {alertname: FaultlineCoverageLow, eval_time: 14m}
      - {alertname: FaultlineCoverageLow, eval_time: 24m}
      - {alertname: FaultlineCoverageLow, eval_time: 26m}
      - alertname: FaultlineCoverageLow
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "25% of the links are not being tested"
              description: "`faultline status` says why."
  - name: lasting overload
    interval: 1m
    input_series:
      - {series: 'faultline_collector_shedding{plane="0"}', values: 0 2x10 0}
    alert_rule_test:
      - {alertname: FaultlineOverloaded, eval_time: 10m}
      - {alertname: FaultlineOverloaded, eval_time: 12m}
      - alertname: FaultlineOverloaded
        eval_time: 11m
        exp_alerts:
          - exp_labels: {plane: "0", severity: warning}
            exp_annotations:
              summary: "A collector of plane 0 judges only some of the probes"
              description: "Give it more workers, or lower prober.rate."
  - name: a full disk
    interval: 1m
    input_series:
      - {series: 'faultline_localizer_history_ok', values: 1 0 0 0 1}
    alert_rule_test:
      - {alertname: FaultlineHistoryDegraded, eval_time: 2m}
      - {alertname: FaultlineHistoryDegraded, eval_time: 4m}
      - alertname: FaultlineHistoryDegraded
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "The history is not being written; detection goes on"
              description: "`faultline status` names the cause, such as a full disk."
  - name: a broker that is away
    interval: 1m
    input_series:
      - {series: 'faultline_localizer_kafka_silent_seconds', values: 0+60x6 0}
    alert_rule_test:
      - {alertname: FaultlineKafkaSilent, eval_time: 5m}
      - {alertname: FaultlineKafkaSilent, eval_time: 7m}
      - alertname: FaultlineKafkaSilent
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "No Kafka broker has taken a heartbeat for 6m 0s"
              description: "Fault events wait in the outbox, and the other topics lose records."
  - name: a receiver that is away
    interval: 1m
    input_series:
      - {series: 'faultline_notifier_failing{notifier="pager"}', values: 0 1x5 0}
    alert_rule_test:
      - {alertname: FaultlineNotifierFailing, eval_time: 5m}
      - {alertname: FaultlineNotifierFailing, eval_time: 7m}
      - alertname: FaultlineNotifierFailing
        eval_time: 6m
        exp_alerts:
          - exp_labels: {notifier: pager, severity: critical}
            exp_annotations:
              summary: "The receiver of notifier pager is not being told of faults"
              description: "The localizer's log names the cause."
  - name: dropped notices
    interval: 1m
    input_series:
      - {series: 'faultline_notifier_dropped_total{notifier="pager"}', values: 0 0 3x20}
    alert_rule_test:
      - {alertname: FaultlineNoticesDropped, eval_time: 1m}
      - {alertname: FaultlineNoticesDropped, eval_time: 20m}
      - alertname: FaultlineNoticesDropped
        eval_time: 2m
        exp_alerts:
          - exp_labels: {notifier: pager, severity: warning}
            exp_annotations:
              summary: "Notifier pager has dropped notices"
              description: "Its receiver rejected them, or its queue was full."
  - name: a reload stays refused
    interval: 5m
    input_series:
      - {series: 'faultline_localizer_reload_ok', values: 1 0 0 0 1}
    alert_rule_test:
      - {alertname: FaultlineReloadRefused, eval_time: 10m}
      - {alertname: FaultlineReloadRefused, eval_time: 20m}
      - alertname: FaultlineReloadRefused
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: A reload was refused, so the files differ from what is running
              description: "`faultline status` names the cause. Mend it before the next restart."
  - name: a hook that keeps failing
    interval: 1m
    input_series:
      - {series: 'faultline_localizer_steering_stuck', values: 0 1 1 1 0}
    alert_rule_test:
      - {alertname: FaultlineSteeringStuck, eval_time: 2m}
      - {alertname: FaultlineSteeringStuck, eval_time: 4m}
      - alertname: FaultlineSteeringStuck
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: The steering hook keeps failing, so switches may be half changed and no action begins
              description: "`faultline actions` shows the stuck one, and `faultline action show` the hook's message."
