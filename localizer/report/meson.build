report_lib = static_library('report',
  'action_recall.c', 'action_report.c', 'congestion_report.c', 'order_report.c', 'profile_report.c',
  'steering_report.c',
  'counters.c', 'fault_report.c', 'fault_sketch.c', 'flow_report.c', 'focus_report.c', 'ingest_report.c',
  'job_report.c', 'path_report.c', 'port_table.c', 'reading_report.c', 'quote_report.c', 'reporter.c', 'sensitivity.c',
  'severity.c', 'server_report.c', 'snapshot.c', 'status_report.c', 'step_report.c', 'wording.c',
  dependencies: [advise, flow_records, iterations, jobs, locate])
report = declare_dependency(link_with: report_lib, dependencies: [advise, flow_records, iterations, jobs, locate])

suites += {'port_table': report}
