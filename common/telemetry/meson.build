telemetry_lib = static_library('telemetry',
  'backlog.c', 'cache.c', 'exported.c', 'ipfix.c', 'layout.c', 'losses.c', 'observed.c', 'options.c',
  'reassembly.c', 'records.c', 'sequences.c', 'sflow.c', 'sflow_counters.c', 'sflow_flows.c',
  'telemetry.c', 'templates.c',
  dependencies: wire)
telemetry = declare_dependency(link_with: telemetry_lib, dependencies: wire)

suites += {'ipfix': telemetry, 'reassembly': telemetry, 'sequences': telemetry, 'sflow': telemetry}
