switches_lib = static_library('switches',
  'cumulus.c', 'eos.c', 'estimate.c', 'gnmic.c', 'lags.c', 'setup.c', 'sonic.c',
  dependencies: service)
switches = declare_dependency(link_with: switches_lib, dependencies: service)

suites += {'subscriptions': [switches, tracker]}
