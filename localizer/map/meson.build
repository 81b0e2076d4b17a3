map_lib = static_library('map',
  'atlas.c', 'closeup.c', 'matrix.c', 'overview.c', 'rails.c', 'search.c', 'tally.c',
  dependencies: report)
map = declare_dependency(link_with: map_lib, dependencies: report)
