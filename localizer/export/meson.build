export_lib = static_library('export', 'action_feed.c', 'action_rows.c', 'exporter.c', 'fault_export.c',
  'flow_export.c', 'job_rows.c', 'key_ledger.c', 'link_rows.c', 'publisher.c', 'state_export.c',
  'table_export.c', 'topology_rows.c',
  dependencies: [report, kafka, threads])
export = declare_dependency(link_with: export_lib, dependencies: [report, kafka, threads])
