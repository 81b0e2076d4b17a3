iterations_lib = static_library('iterations',
  'cadence.c', 'gauge.c', 'pace.c', 'pacing.c', 'rhythm.c', 'series.c', 'stepper.c', 'swell.c',
  'transfer.c',
  dependencies: model)
iterations = declare_dependency(link_with: iterations_lib, dependencies: [jobs, libm])
