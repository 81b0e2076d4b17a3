handoff_lib = static_library('handoff', 'handoff.c', 'tracer.c', dependencies: [locate, threads])
handoff = declare_dependency(link_with: handoff_lib, dependencies: [locate, threads])

programs += {'faultline-localizer': [
  files('advice_keeper.c', 'counter_keeper.c', 'detector.c', 'detector_tap.c', 'explainer.c',
    'fault_source.c', 'flow_keeper.c', 'flow_witness.c', 'inferrer.c',
    'job_steerer.c', 'main.c', 'step_keeper.c', 'switchboard.c'),
  [api, bus, explain, export, handoff, infer, kafka_pipe, notify, steering, store],
]}
