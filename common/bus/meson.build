bus_lib = static_library('bus', 'bus.c', 'tap.c', 'tap_reader.c', dependencies: [service, threads])
bus = declare_dependency(link_with: bus_lib, dependencies: service)

kafka_lib = static_library('kafka', 'kafka.c', 'kafka_conf.c', 'kafka_reach.c', 'kafka_reader.c',
  dependencies: [service, threads, dependency('rdkafka')])
kafka = declare_dependency(link_with: kafka_lib, dependencies: service)

kafka_pipe_lib = static_library('kafka_pipe', 'kafka_pipe.c',
  dependencies: [kafka, dependency('rdkafka')])
kafka_pipe = declare_dependency(link_with: kafka_pipe_lib, dependencies: [bus, kafka, relay])

suites += {'bus': bus, 'kafka': [kafka, dependency('rdkafka')]}
