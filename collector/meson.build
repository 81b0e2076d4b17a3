collector_lib = static_library('collector',
  'circle.c', 'collector.c', 'join.c', 'memory.c', 'resolver.c', 'streams.c', 'tallies.c',
  'copies.c', 'gate.c', 'intake.c', 'lore.c', 'ports.c', 'shadow.c', 'shedding.c', 'sides.c', 'timing.c',
  dependencies: model)
collector = declare_dependency(link_with: collector_lib, dependencies: model)

subdir('daemon')
