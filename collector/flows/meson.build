flows_lib = static_library('flows',
  'account.c', 'dissect.c', 'exporters.c', 'gaps.c', 'ingest.c', 'meter.c', 'pairing.c',
  'recent.c', 'summary.c', 'table.c', 'totals.c',
  # Merged loads of fields that were just stored one by one stall the CPU.
  c_args: '-fno-tree-slp-vectorize',
  dependencies: [model, telemetry])
flows = declare_dependency(link_with: flows_lib, dependencies: [model, telemetry])

suites += {'flow_frames': flows, 'flow_pairs': flows, 'flow_streams': flows}
