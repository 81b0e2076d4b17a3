collector_lib = static_library('collector',
  'collector.c', 'join.c', 'memory.c', 'resolver.c', 'streams.c', 'tallies.c',
  dependencies: model)
collector = declare_dependency(link_with: collector_lib, dependencies: model)

subdir('daemon')
