jobs_lib = static_library('jobs', 'hostlist.c', 'impact.c', 'job.c', 'skeleton.c',
  dependencies: model)
jobs = declare_dependency(link_with: jobs_lib, dependencies: model)
suites += {'jobs': jobs}
