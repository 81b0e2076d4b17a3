iterations_lib = static_library('iterations',
  'pace.c', 'rhythm.c', 'series.c',
  dependencies: model)
iterations = declare_dependency(link_with: iterations_lib, dependencies: [jobs, libm])
