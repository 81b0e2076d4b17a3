drill_lib = static_library('drill',
  'casting.c', 'drill.c', 'goodput.c', 'rig.c', 'simulated.c', 'switches.c', 'transit.c', 'trial.c',
  dependencies: [report, training])
drill = declare_dependency(link_with: drill_lib, dependencies: [report, training])

suites += {'goodput': drill}
