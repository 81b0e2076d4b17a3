sources_lib = static_library('sources', 'formats.c', 'hostfile.c', 'nccl_job.c', 'nccl_log.c',
  'pods.c', 'slurm.c', 'sources.c', dependencies: jobs)
job_sources = declare_dependency(link_with: sources_lib, dependencies: jobs)
