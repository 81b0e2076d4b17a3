flow_records_lib = static_library('flow_records', 'feed.c', 'json.c', 'total.c',
  dependencies: [model, telemetry])
flow_records = declare_dependency(link_with: flow_records_lib, dependencies: [model, telemetry])
