heard_lib = static_library('heard', 'heard.c', dependencies: flow_records)
heard = declare_dependency(link_with: heard_lib, dependencies: flow_records)

jobs_lib = static_library('jobs', 'hostlist.c', 'impact.c', 'job.c', 'skeleton.c',
  dependencies: model)
jobs = declare_dependency(link_with: jobs_lib, dependencies: [model, heard])
suites += {'jobs': jobs}
