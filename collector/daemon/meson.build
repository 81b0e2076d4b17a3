collector_round_lib = static_library('collector_round', 'round.c', dependencies: [collector, port])
collector_round = declare_dependency(link_with: collector_round_lib, dependencies: [collector, port])

programs += {'faultline-collector': [files('main.c'), collector_round]}
