telemetry_lib = static_library('telemetry',
  'cache.c', 'losses.c', 'observed.c', 'reassembly.c', 'records.c',
  dependencies: wire)
telemetry = declare_dependency(link_with: telemetry_lib, dependencies: wire)
