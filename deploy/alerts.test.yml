# Each rule has a series that must fire it, and a near miss that must not.

rule_files: [alerts.yml]

tests:
  - interval: 1m
    input_series:
      - series: 'up{job="gerede", instance="n1"}'
        values: 0x30
      - series: 'up{job="gerede", instance="n2"}'
        values: 1x4 0 1x25
      - series: 'up{job="other", instance="n3"}'
        values: 0x30
    alert_rule_test:
      - alertname: GeredeNodeDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, job: gerede, instance: n1}
            exp_annotations: {summary: "n1 is down, or the scraper's token no longer works"}

  - interval: 1m
    input_series:
      - series: 'gerede_request_seconds_count{instance="n1", status="507"}'
        values: 0+1x30
      - series: 'gerede_request_seconds_count{instance="n2", status="507"}'
        values: 9x30
    alert_rule_test:
      - alertname: GeredeDiskFull
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, instance: n1}
            exp_annotations: {summary: "n1 refuses writes until its disk has room"}

  - interval: 1m
    input_series:
      - series: 'gerede_request_seconds_count{instance="n1", status="503"}'
        values: 0+5x30
      - series: 'gerede_request_seconds_count{instance="n1", status="200"}'
        values: 0+100x30
      - series: 'gerede_request_seconds_count{instance="n2", status="500"}'
        values: 0+1x30
      - series: 'gerede_request_seconds_count{instance="n2", status="422"}'
        values: 0+1000x30
    alert_rule_test:
      - alertname: GeredeRequestsFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1}
            exp_annotations: {summary: "n1 fails or sheds over 1% of requests"}

  - interval: 1m
    input_series:
      - series: 'gerede_commit_seconds_bucket{instance="n1", le="0.25"}'
        values: 0+90x30
      - series: 'gerede_commit_seconds_bucket{instance="n1", le="1.0"}'
        values: 0+100x30
      - series: 'gerede_commit_seconds_bucket{instance="n1", le="+Inf"}'
        values: 0+100x30
      - series: 'gerede_commit_seconds_bucket{instance="n2", le="0.25"}'
        values: 0+100x30
      - series: 'gerede_commit_seconds_bucket{instance="n2", le="+Inf"}'
        values: 0+100x30
    alert_rule_test:
      - alertname: GeredeSlowCommits
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1}
            exp_annotations: {summary: "n1 waits over 250 ms for its disk"}

  - interval: 1m
    input_series:
      - series: 'gerede_peer_up{instance="n1", peer="n3"}'
        values: 0x30
      - series: 'gerede_peer_up{instance="n2", peer="n3"}'
        values: 1x8 0x20
    alert_rule_test:
      - alertname: GeredePeerUnreachable
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, peer: n3}
            exp_annotations: {summary: "n1 cannot reach n3"}

  - interval: 1m
    input_series:
      - series: 'gerede_peer_lag_seconds{instance="n1", peer="n3"}'
        values: 0+60x30
      - series: 'gerede_peer_up{instance="n1", peer="n3"}'
        values: 1x30
      - series: 'gerede_peer_lag_seconds{instance="n2", peer="n3"}'
        values: 0+60x30
      - series: 'gerede_peer_up{instance="n2", peer="n3"}'
        values: 0x13 1x16
    alert_rule_test:
      - alertname: GeredeBehindPeer
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, peer: n3}
            exp_annotations: {summary: "n1 reaches n3 but does not catch up"}

  - interval: 1m
    input_series:
      - series: 'gerede_peer_clock_skew_seconds{instance="n1", peer="n3"}'
        values: -60x30
      - series: 'gerede_peer_clock_skew_seconds{instance="n2", peer="n3"}'
        values: 1x30
    alert_rule_test:
      - alertname: GeredeClockSkew
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, peer: n3}
            exp_annotations: {summary: "The clocks of n1 and n3 differ"}

  - interval: 1m
    input_series:
      - series: 'gerede_name_clashes{instance="n1"}'
        values: 1x30
      - series: 'gerede_name_clashes{instance="n2"}'
        values: 0x30
    alert_rule_test:
      - alertname: GeredeNameClash
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1}
            exp_annotations: {summary: "n1 sees two nodes under one name"}

  - interval: 1m
    input_series:
      - series: 'gerede_unread_records{instance="n1"}'
        values: 4x40
      - series: 'gerede_unread_records{instance="n2"}'
        values: 4x20 0x20
    alert_rule_test:
      - alertname: GeredeUnreadRecords
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1}
            exp_annotations: {summary: "n1 holds records that its version cannot read"}

  - interval: 1m
    input_series:
      - series: 'gerede_alarms{instance="n1", alarm="looping"}'
        values: 2x30
      - series: 'gerede_alarms{instance="n2", alarm="looping"}'
        values: 2x30
      - series: 'gerede_alarms{instance="n1", alarm="erratic"}'
        values: 0x30
    alert_rule_test:
      - alertname: GeredeAgentAlarm
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: info, alarm: looping}
            exp_annotations: {summary: "The alarm looping stands for some agents"}
