locate_lib = static_library('locate',
  'audit.c', 'blame.c', 'blips.c', 'candidates.c', 'coverage.c', 'explain.c', 'evidence.c',
  'fault.c', 'health.c', 'inquiry.c', 'ledger.c', 'likelihood.c', 'locator.c', 'loops.c',
  'outage.c', 'overlay.c', 'pulse.c', 'reach.c', 'rivals.c', 'roster.c', 'sampler.c', 'sight.c', 'sizing.c', 'solver.c',
  'strays.c', 'suspects.c', 'symptoms.c', 'ties.c', 'verdict.c', 'vigil.c', 'watchlist.c',
  'docket.c', 'docket_cables.c', 'docket_entries.c', 'docket_jams.c', 'docket_waits.c',
  'heritage.c', 'ports.c', 'lore.c', 'recall.c',
  'quotes.c', 'signs.c', 'storms.c',
  dependencies: model)
locate = declare_dependency(link_with: locate_lib, dependencies: model)
