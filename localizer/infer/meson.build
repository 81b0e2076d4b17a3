infer_lib = static_library('infer',
  'cycles.c', 'differences.c', 'discovery.c', 'grouping.c', 'report.c', 'roles.c',
  'roster.c', 'sieve.c', 'tempo.c',
  dependencies: [jobs, libm])
infer = declare_dependency(link_with: infer_lib, dependencies: [jobs, libm])
