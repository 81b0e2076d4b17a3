tracker_lib = static_library('tracker',
  'drafts.c', 'framer.c', 'gnmic.c', 'leaf.c', 'mappings.c', 'models.c', 'names.c', 'notices.c',
  'path.c', 'series.c', 'sflow.c', 'tracker.c', 'voices.c', 'waiting.c',
  dependencies: [model, telemetry])
tracker = declare_dependency(link_with: tracker_lib, dependencies: [model, telemetry])

suites += {'framer': tracker, 'gnmi': tracker, 'tracker': tracker}
