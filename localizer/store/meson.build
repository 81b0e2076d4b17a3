store_lib = static_library('store',
  'fault_log.c', 'inferred_job.c', 'job_files.c', 'job_offers.c', 'job_table.c',
  'live_flows.c', 'live_pairs.c', 'packing.c', 'path_log.c',
  'state_file.c', 'store.c',
  dependencies: [report, jobs, service, threads])
store = declare_dependency(link_with: store_lib, dependencies: [report, jobs, service, threads])
