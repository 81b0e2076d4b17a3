advise_lib = static_library('advise',
  'drain.c',
  dependencies: [flow_records, iterations, jobs, locate])
advise = declare_dependency(link_with: advise_lib, dependencies: [flow_records, iterations, jobs, locate])
