prober_round_lib = static_library('prober_round', 'round.c', dependencies: [prober, port])
prober_round = declare_dependency(link_with: prober_round_lib, dependencies: [prober, port])

programs += {'faultline-prober': [files('main.c', 'mate.c', 'team.c'), [prober_round, threads]]}
