explain_lib = static_library('explain',
  'clues.c', 'coverage_log.c', 'explain.c', 'nccl_error.c', 'pace_log.c', 'sightlines.c',
  'subject.c', 'verdict.c',
  dependencies: [report, steering])
explain = declare_dependency(link_with: explain_lib, dependencies: [report, steering])
