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

  # One burst at minute 20: the first ever, the first on its route, and one as large as the last
  # before a restart. n4 only comes back from a gap in scraping.
  - interval: 1m
    input_series:
      - series: 'gerede_request_seconds_count{job="gerede", instance="n1", route="/v1/opinions", status="507"}'
        values: _x20 3x20
      - series: 'process_start_time_seconds{job="gerede", instance="n1"}'
        values: 100x40
      - series: 'gerede_request_seconds_count{job="gerede", instance="n2", route="/v1/opinions", status="507"}'
        values: 3x40
      - series: 'gerede_request_seconds_count{job="gerede", instance="n2", route="/v1/rows", status="507"}'
        values: _x20 3x20
      - series: 'process_start_time_seconds{job="gerede", instance="n2"}'
        values: 100x40
      - series: 'gerede_request_seconds_count{job="gerede", instance="n3", route="/v1/opinions", status="507"}'
        values: 3x40
      - series: 'process_start_time_seconds{job="gerede", instance="n3"}'
        values: 100x19 1300x20
      - series: 'gerede_request_seconds_count{job="gerede", instance="n4", route="/v1/opinions", status="507"}'
        values: 3x4 stale _x14 3x20
      - series: 'process_start_time_seconds{job="gerede", instance="n4"}'
        values: 100x4 stale _x14 100x20
    alert_rule_test:
      - alertname: GeredeDiskFull
        eval_time: 19m
        exp_alerts: []
      - alertname: GeredeDiskFull
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, instance: n1}
            exp_annotations: {summary: "n1 refuses writes until its disk has room"}
          - exp_labels: {severity: critical, instance: n2}
            exp_annotations: {summary: "n2 refuses writes until its disk has room"}
          - exp_labels: {severity: critical, instance: n3}
            exp_annotations: {summary: "n3 refuses writes until its disk has room"}
      - alertname: GeredeDiskFull
        eval_time: 26m
        exp_alerts: []

  # One repair at minute 70: in a running node, at a first start, and at a restart after an
  # earlier repair. n4 restarts whole, and n5 comes back from a gap in scraping.
  - interval: 1m
    input_series:
      - series: 'gerede_repairs_total{job="gerede", instance="n1", file="log"}'
        values: 0x69 1x70
      - series: 'gerede_repairs_total{job="gerede", instance="n1", file="views"}'
        values: 0x140
      - series: 'process_start_time_seconds{job="gerede", instance="n1"}'
        values: 100x140
      - series: 'gerede_repairs_total{job="gerede", instance="n2", file="views"}'
        values: _x70 1x70
      - series: 'process_start_time_seconds{job="gerede", instance="n2"}'
        values: _x70 4300x70
      - series: 'gerede_repairs_total{job="gerede", instance="n3", file="log"}'
        values: 1x140
      - series: 'process_start_time_seconds{job="gerede", instance="n3"}'
        values: 100x69 4300x70
      - series: 'gerede_repairs_total{job="gerede", instance="n4", file="log"}'
        values: 1x69 0x70
      - series: 'process_start_time_seconds{job="gerede", instance="n4"}'
        values: 100x69 4300x70
      - series: 'gerede_repairs_total{job="gerede", instance="n5", file="log"}'
        values: 1x4 stale _x64 1x70
      - series: 'process_start_time_seconds{job="gerede", instance="n5"}'
        values: 100x4 stale _x64 100x70
    alert_rule_test:
      - alertname: GeredeDiskRotting
        eval_time: 69m
        exp_alerts: []
      - alertname: GeredeDiskRotting
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: warning, job: gerede, instance: n1, file: log}
            exp_annotations: {summary: "n1 found its log damaged; check its disk"}
          - exp_labels: {severity: warning, job: gerede, instance: n2, file: views}
            exp_annotations: {summary: "n2 found its views damaged; check its disk"}
          - exp_labels: {severity: warning, job: gerede, instance: n3, file: log}
            exp_annotations: {summary: "n3 found its log damaged; check its disk"}
      - alertname: GeredeDiskRotting
        eval_time: 131m
        exp_alerts: []

  # Both start damaged, and a peer soon supplies n2.
  - interval: 1m
    input_series:
      - series: 'gerede_damaged_records{instance="n1"}'
        values: 7x30
      - series: 'gerede_damaged_records{instance="n2"}'
        values: 7x3 0x26
    alert_rule_test:
      - alertname: GeredeDamaged
        eval_time: 3m
        exp_alerts: []
      - alertname: GeredeDamaged
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, instance: n1}
            exp_annotations: {summary: "n1 has lost records to disk damage, and no peer has supplied them"}

  # Failures that start a new series: n1's go on, and n2's are one burst, which is not enough.
  - interval: 1m
    input_series:
      - series: 'gerede_request_seconds_count{instance="n1", status="500"}'
        values: _x10 50+50x20
      - series: 'gerede_request_seconds_count{instance="n1", status="200"}'
        values: 0+100x30
      - series: 'gerede_request_seconds_count{instance="n2", status="500"}'
        values: _x10 50x20
      - series: 'gerede_request_seconds_count{instance="n2", status="200"}'
        values: 0+100x30
    alert_rule_test:
      - alertname: GeredeRequestsFailing
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1}
            exp_annotations: {summary: "n1 fails or sheds over 1% of requests"}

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
      - series: 'gerede_pending_erasures{instance="n1"}'
        values: 1x40
      - series: 'gerede_pending_erasures{instance="n2"}'
        values: 1x20 0x20
    alert_rule_test:
      - alertname: GeredeErasurePending
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1}
            exp_annotations: {summary: "n1 has not carried out an erasure; check its free space"}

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
