heard_lib = static_library('heard', 'heard.c', dependencies: flow_records)
heard = declare_dependency(link_with: heard_lib, dependencies: flow_records)

jobs_lib = static_library('jobs',
  'derive.c',
  'grid.c',
  'heard.c',
  'hostlist.c',
  'impact.c',
  'job.c',
  'job_file.c',
  'skeleton.c',
  'toll.c',
  'version.c',
  dependencies: locate)
jobs = declare_dependency(link_with: jobs_lib, dependencies: [locate, heard])
suites += {'jobs': jobs}
