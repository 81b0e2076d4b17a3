sim_lib = static_library('sim',
  'agents.c', 'defect.c', 'exports.c', 'fabric.c', 'frames.c', 'journey.c', 'pauses.c', 'post.c',
  'scenario.c', 'scenario_fault.c', 'scenario_job.c', 'scenario_text.c', 'traffic.c', 'wiring.c', 'world.c',
  '../workload.c',
  dependencies: model)
sim = declare_dependency(link_with: sim_lib, dependencies: [clos, jobs, libm, prober, collector, tracker, locate, steering])

suites += {'collector': sim, 'outage': sim, 'prober': sim, 'share': sim, 'scenario': sim}
suites += {'crew': [sim, crew], 'overload': sim, 'plain': sim}
suites += {'focus': sim}
suites += {'receiver': [sim, receiver_source]}
suites += {'recall': [sim, report], 'reload': [sim, report]}
suites += {'fleet': [sim, relay], 'relay': [sim, relay], 'servers_config': [clos, service]}
