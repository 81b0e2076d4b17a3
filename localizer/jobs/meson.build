heard_lib = static_library('heard', 'heard.c', dependencies: flow_records)
heard = declare_dependency(link_with: heard_lib, dependencies: flow_records)

jobs_lib = static_library('jobs',
  'derive.c',
  'grid.c',
  'host_names.c',
  'hostlist.c',
  'impact.c',
  'job.c',
  'job_connections.c',
  'job_file.c',
  'job_hosts.c',
  'job_layout.c',
  'job_ranks.c',
  'skeleton.c',
  'toll.c',
  'version.c',
  dependencies: locate)
jobs = declare_dependency(link_with: jobs_lib, dependencies: [locate, heard])
suites += {'jobs': jobs}
