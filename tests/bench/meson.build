bench_lib = static_library('bench', 'measure.c', 'rehearsal.c', 'tutor.c', dependencies: [sim, port])

executable('prober_bench', 'prober_bench.c',
  link_with: bench_lib, dependencies: [prober_round, sim, dpdk])
executable('collector_bench', 'collector_bench.c',
  link_with: bench_lib, dependencies: [collector_round, sim, dependency('libpcap')])
executable('pathloss_bench', 'pathloss_bench.c', 'traces.c', dependencies: [counts, clos])
executable('scale_bench', 'scale_bench.c', 'footprint.c', 'shift.c',
  link_with: bench_lib, dependencies: [sim, store, handoff, dpdk])
executable('flows_capture', 'flows_capture.c', dependencies: [wire, dependency('libpcap')])
executable('sflow_sender', 'sflow_sender.c', dependencies: wire)
executable('skeleton_bench', 'skeleton_bench.c', dependencies: layouts)
executable('live_flows_bench', 'live_flows_bench.c', dependencies: [clos, store])
executable('focus_bench', 'focus_bench.c', dependencies: sim)
executable('inference_bench', 'inference_bench.c', dependencies: [infer, layouts, service, training])
executable('steps_bench', 'steps_bench.c', dependencies: [iterations, layouts, training])
executable('impact_bench', 'impact_bench.c', dependencies: [explain, layouts, service, training])
executable('kafka_flows', 'kafka_flows.c', dependencies: [bus, report, dependency('rdkafka')])
executable('history_fill', 'history_fill.c', dependencies: [clos, store])
executable('history_bench', 'history_bench.c', dependencies: [base, threads, dependency('libcurl')])
executable('steering_bench', 'steering_bench.c', 'steering_losses.c', 'steering_paths.c',
  dependencies: [drill, threads])
