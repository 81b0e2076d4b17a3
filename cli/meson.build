capture_lib = static_library('capture', 'capture.c', 'capture_file.c', 'pcap_classic.c', 'pcapng.c',
  c_args: '-fno-tree-slp-vectorize', # as in collector/flows
  dependencies: [wire, dependency('libpcap'), dependency('zlib')])
capture = declare_dependency(link_with: capture_lib, dependencies: [wire, dependency('zlib')])

subdir('sources')
subdir('topology')
subdir('recording')
subdir('switches')

nccl_tests_lib = static_library('nccl_tests', 'nccl_tests.c', 'nccl_verdict.c', dependencies: report)
nccl_tests = declare_dependency(link_with: nccl_tests_lib, dependencies: report)

programs += {'faultline': [
  files(
    'acceptance.c',
    'api_line.c',
    'api_peer.c',
    'apply.c',
    'client.c',
    'command.c',
    'completion.c',
    'counter_print.c',
    'counters.c',
    'decode.c',
    'decode_json.c',
    'decode_line.c',
    'decode_text.c',
    'doctor/checkup.c',
    'doctor/doctor.c',
    'doctor/fabric.c',
    'doctor/machine.c',
    'doctor/running.c',
    'doctor/sample.c',
    'doctor/switches.c',
    'drill.c',
    'drill_print.c',
    'explain.c',
    'fault_list.c',
    'fault_watch.c',
    'faults.c',
    'first_config.c',
    'flow_list.c',
    'flow_print.c',
    'flows.c',
    'gnmi_check.c',
    'gnmi_file.c',
    'hook.c',
    'init.c',
    'job_file.c',
    'job_input.c',
    'job_show.c', 'job_versions.c',
    'jobs.c',
    'lab.c',
    'lab_break.c',
    'lab_train.c',
    'lab_transfer.c',
    'lab_up.c',
    'link.c',
    'localize.c',
    'main.c',
    'manual.c',
    'paths_file.c',
    'record.c',
    'replay.c',
    'run.c',
    'silences.c',
    'sim.c',
    'sim_jobs.c',
    'skeleton.c',
    'slurm_query.c',
    'status.c',
    'steps.c',
    'switch_config.c',
    'table.c',
    'terminal.c',
    'topology_commands.c',
    'topology_input.c',
    'trace.c',
    'traffic.c',
  ),
  [capture, counts, drill, explain, flow_records, flows, infer, jobs, kafka, lab, model, nccl_tests, report, service, sim, telemetry, tracker, training,
    importer, job_sources, recording, switches, http],
]}

suites += {'capture': capture}
suites += {'terminal': [base, declare_dependency(sources: files('terminal.c'))]}
