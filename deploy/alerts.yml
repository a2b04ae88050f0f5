# Prometheus rules for a scrape job named "gerede". Check with: promtool test rules alerts.test.yml

groups:
  - name: gerede
    rules:
      - alert: GeredeNodeDown
        expr: up{job="gerede"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is down, or the scraper's token no longer works"

      # One event is enough here, and `rate` misses any that come before a series' first sample.
      # So a count fires unless it stood the same five minutes ago, in the same process. Looking a
      # day further back bridges gaps in scraping.
      - alert: GeredeDiskFull
        expr: |
          sum by (instance) (
            gerede_request_seconds_count{status="507"} > 0 unless (
              gerede_request_seconds_count{status="507"}
                == last_over_time(gerede_request_seconds_count{status="507"}[1d] offset 5m)
              unless on (instance, job) process_start_time_seconds{job="gerede"}
                != last_over_time(process_start_time_seconds{job="gerede"}[1d] offset 5m)
            )
          )
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} refuses writes until its disk has room"

      # As above, over an hour. Most repairs are made at start, before the first sample.
      - alert: GeredeDiskRotting
        expr: |
          gerede_repairs_total > 0 unless (
            gerede_repairs_total == last_over_time(gerede_repairs_total[1d] offset 1h)
            unless on (instance, job) process_start_time_seconds{job="gerede"}
              != last_over_time(process_start_time_seconds{job="gerede"}[1d] offset 1h)
          )
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} found its {{ $labels.file }} damaged; check its disk"

      # A peer that has the records supplies them well within this time.
      - alert: GeredeDamaged
        expr: gerede_damaged_records > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has lost records to disk damage, and no peer has supplied them"

      # It takes room for a second copy of the space's files.
      - alert: GeredeErasurePending
        expr: gerede_pending_erasures > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has not carried out an erasure; check its free space"

      - alert: GeredeRequestsFailing
        expr: |
          sum by (instance) (rate(gerede_request_seconds_count{status=~"500|503"}[5m]))
            / sum by (instance) (rate(gerede_request_seconds_count[5m])) > 0.01
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} fails or sheds over 1% of requests"

      - alert: GeredeSlowCommits
        expr: histogram_quantile(0.99, rate(gerede_commit_seconds_bucket[5m])) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} waits over 250 ms for its disk"

      - alert: GeredePeerUnreachable
        expr: gerede_peer_up == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot reach {{ $labels.peer }}"

      # A peer that has only just come back has had no time to catch up.
      - alert: GeredeBehindPeer
        expr: gerede_peer_lag_seconds > 300 and gerede_peer_up == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} reaches {{ $labels.peer }} but does not catch up"

      - alert: GeredeClockSkew
        expr: abs(gerede_peer_clock_skew_seconds) > 5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The clocks of {{ $labels.instance }} and {{ $labels.peer }} differ"

      - alert: GeredeNameClash
        expr: gerede_name_clashes > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} sees two nodes under one name"

      - alert: GeredeUnreadRecords
        expr: gerede_unread_records > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} holds records that its version cannot read"

      # Nodes give the same answers, so one alert speaks for all of them.
      - alert: GeredeAgentAlarm
        expr: max by (job, space, alarm) (gerede_alarms) > 0
        for: 10m
        labels: {severity: info}
        annotations:
          summary: "The alarm {{ $labels.alarm }} stands for some agents"
