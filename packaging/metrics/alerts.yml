# SPDX-License-Identifier: GPL-2.0
#
# Example alerts. List this file under rule_files in prometheus.yml.
groups:
  - name: firstfetch
    rules:
      - alert: FirstfetchNotEnforcing
        expr: firstfetch_loaded == 0 or firstfetch_mode{mode="enforce"} == 0
        for: 5m
        annotations:
          summary: "{{ $labels.instance }} is not protected; see firstfetch status"
      - alert: FirstfetchMemoryChanged
        expr: increase(firstfetch_changed_total[10m]) > 0
        annotations:
          summary: "Memory changed between two fetches on {{ $labels.instance }}; the kernel log names the task"
      - alert: FirstfetchTrialFoundSomething
        expr: increase(firstfetch_read_backs_total[1h]) + increase(firstfetch_would_refuse_total[1h]) > 0
        labels:
          severity: info
        annotations:
          summary: "Enforcing would break a call on {{ $labels.instance }}; see firstfetch report --changed and the kernel log"
      - alert: FirstfetchRefused
        expr: increase(firstfetch_refused_total[10m]) > 0
        annotations:
          summary: "A fetch was made to fail on {{ $labels.instance }}; see the kernel log"
      - alert: FirstfetchMetricsStale
        expr: time() - node_textfile_mtime_seconds{file=~"(.*/)?firstfetch.prom"} > 600
        annotations:
          summary: "firstfetch-metrics.service has stopped writing on {{ $labels.instance }}"
