report_lib = static_library('report',
  'counters.c', 'drain.c', 'fault_report.c', 'path_report.c', 'reporter.c', 'sensitivity.c',
  'snapshot.c', 'status_report.c', 'wording.c',
  dependencies: locate)
report = declare_dependency(link_with: report_lib, dependencies: locate)
