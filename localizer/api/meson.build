api_lib = static_library('api',
  'exchange.c', 'flow_query.c', 'job_routes.c', 'metrics.c', 'page.c', 'routes.c', 'server.c',
  'step_route.c',
  dependencies: [report, trace, service, threads, dependency('libmicrohttpd')])
api = declare_dependency(link_with: api_lib, dependencies: [report, trace, service, threads])
