counts_lib = static_library('counts',
  'background.c', 'candidates.c', 'findings.c', 'line.c', 'odds.c', 'search.c', 'trace.c',
  dependencies: locate)
counts = declare_dependency(link_with: counts_lib, dependencies: locate)
