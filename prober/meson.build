prober_lib = static_library('prober',
  'containers.c', 'duty.c', 'explorer.c', 'flows.c', 'focus.c', 'plan.c', 'press.c',
  'prober.c', 'schedule.c', 'shadow.c', 'targets.c',
  dependencies: model)
prober = declare_dependency(link_with: prober_lib, dependencies: model)

suites += {'pacer': base}

subdir('daemon')
