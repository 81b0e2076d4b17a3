training_lib = static_library('training',
  'agenda.c', 'cast.c', 'network.c', 'runner.c', 'taps.c', 'training.c',
  dependencies: model)
training = declare_dependency(link_with: training_lib, dependencies: [sim, flows, jobs])

suites += {'training': training, 'iterations': [iterations, training]}
suites += {'infer': [clos, infer, training]}
