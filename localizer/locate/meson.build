locate_lib = static_library('locate',
  'blame.c', 'coverage.c', 'evidence.c', 'fault.c', 'health.c', 'inquiry.c', 'ledger.c',
  'likelihood.c', 'locator.c', 'sight.c', 'solver.c', 'suspects.c', 'symptoms.c', 'verdict.c',
  'watchlist.c',
  dependencies: model)
locate = declare_dependency(link_with: locate_lib, dependencies: model)
