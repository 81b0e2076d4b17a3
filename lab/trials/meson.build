trials_lib = static_library('trials',
  'baselines.c', 'draw_counters.c', 'draw_fabric.c', 'draw_faults.c', 'score.c', 'summary.c',
  'truth.c', 'visible.c',
  dependencies: sim)
trials = declare_dependency(link_with: trials_lib, dependencies: sim)

executable('accuracy', 'accuracy.c', dependencies: [trials, threads])
suites += {'locate': [trials]}
