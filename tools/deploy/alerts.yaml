groups:
  - name: pybpftrace
    rules:
      - alert: PythonFunctionGotSlower
        expr: |
          sum by (namespace, pod, container, function) (rate(pybpftrace_function_self_seconds_total[10m]))
            > 2 * sum by (namespace, pod, container, function) (rate(pybpftrace_function_self_seconds_total[1h] offset 1h))
          and
          sum by (namespace, pod, container, function) (rate(pybpftrace_function_self_seconds_total[10m])) > 0.2
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.function }} in {{ $labels.pod }} takes over twice the time that it did an hour ago."
      - alert: PythonSpendsLongInGarbageCollection
        expr: sum by (namespace, pod, container) (rate(pybpftrace_gc_pause_seconds_sum[10m])) > 0.1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.pod }} spends over a tenth of its time collecting garbage."
      - alert: PythonThreadsWaitForTheGIL
        expr: sum by (namespace, pod, container) (rate(pybpftrace_gil_wait_seconds_total[10m])) > 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "On average, more than one thread of {{ $labels.pod }} is waiting for the GIL."
      - alert: PybpftraceLosesEvents
        expr: rate(pybpftrace_lost_events_total[5m]) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "The figures from {{ $labels.instance }} are too low. Raise its --buffer."
      - alert: PybpftraceSlowsAProcess
        expr: avg_over_time(pybpftrace_overhead_ratio[10m]) > 0.05
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "Tracing adds over 5% to a process on {{ $labels.instance }}. Lower its --max-overhead."
