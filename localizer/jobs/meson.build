jobs_lib = static_library('jobs',
  'derive.c',
  'grid.c',
  'heard.c',
  'host_names.c',
  'hostlist.c',
  'impact.c',
  'job.c',
  'job_connections.c',
  'job_file.c',
  'job_hosts.c',
  'job_layout.c',
  'job_ranks.c',
  'silence.c',
  'skeleton.c',
  'toll.c',
  'version.c',
  dependencies: [locate, flow_records])
jobs = declare_dependency(link_with: jobs_lib, dependencies: [locate, flow_records])
suites += {'jobs': jobs}

steering_lib = static_library('steering', 'briefing.c', 'job_links.c', 'steering.c',
  dependencies: jobs)
steering = declare_dependency(link_with: steering_lib, dependencies: jobs)
