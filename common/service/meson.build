service_lib = static_library('service',
  'config.c', 'config_addresses.c', 'config_api.c', 'config_counters.c', 'config_notify.c', 'config_values.c',
  'config_plane.c', 'config_servers.c', 'config_steering.c',
  'config_telemetry.c', 'endpoint.c', 'log.c', 'secret.c', 'service.c',
  'config_changes.c', 'reload.c', 'watchdog.c',
  dependencies: [model, threads, dependency('libsystemd')])
service = declare_dependency(link_with: service_lib, dependencies: model)

suites += {'config': service, 'config_changes': service}
