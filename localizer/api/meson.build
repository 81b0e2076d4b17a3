api_lib = static_library('api',
  'clients.c',
  'credentials.c',
  'dispatch.c',
  'exchange.c',
  'fabric_routes.c',
  'fault_routes.c',
  'flow_query.c',
  'gate.c',
  'history_routes.c',
  'job_routes.c',
  'note_routes.c',
  'metrics.c',
  'page.c',
  'route_table.c',
  'routes.c',
  'server.c',
  'status_route.c',
  'step_route.c',
  'waiting_room.c',
  dependencies: [report, trace, service, threads, dependency('libmicrohttpd'), dependency('gnutls')])
api = declare_dependency(link_with: api_lib, dependencies: [report, trace, service, threads])

suites += {'api': [api, dependency('gnutls')]}
