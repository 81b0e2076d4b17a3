export_lib = static_library('export', 'counter_export.c', 'exporter.c', 'flow_export.c',
  'job_export.c',
  dependencies: [report, kafka, threads])
export = declare_dependency(link_with: export_lib, dependencies: [report, kafka, threads])
