crew_lib = static_library('crew', 'crew.c', 'worker.c', dependencies: [collector, threads])
crew = declare_dependency(link_with: crew_lib, dependencies: [collector, threads])

# Apart, so that a test can play the port for it.
receiver_source = declare_dependency(sources: files('receiver.c'), dependencies: [crew, service])

collector_round_lib = static_library('collector_round', 'receiver.c', 'round.c',
  dependencies: [crew, port])
collector_round = declare_dependency(link_with: collector_round_lib, dependencies: [crew, port])

ingester_lib = static_library('ingester', 'ingester.c', 'shipper.c', 'spillway.c', 'udp.c',
  dependencies: [bus, flow_records, flows, threads])
ingester = declare_dependency(link_with: ingester_lib,
  dependencies: [bus, flow_records, flows, threads])

counter_feed_lib = static_library('counter_feed', 'counter_feed.c', 'follower.c',
  dependencies: [kafka, tracker])
counter_feed = declare_dependency(link_with: counter_feed_lib, dependencies: [kafka, tracker])

programs += {'faultline-collector': [files('collector_tap.c', 'main.c', 'uplink.c'),
  [collector_round, counter_feed, ingester, kafka_pipe]]}
suites += {'follower': counter_feed, 'spillway': ingester}
