export_lib = static_library('export', 'exporter.c', 'flow_export.c',
  dependencies: [report, kafka, threads])
export = declare_dependency(link_with: export_lib, dependencies: [report, kafka, threads])
