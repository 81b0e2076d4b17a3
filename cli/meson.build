programs += {'faultline': [
  files(
    'capture.c',
    'client.c',
    'command.c',
    'decode.c',
    'faults.c',
    'jobs.c',
    'lab.c',
    'lab_break.c',
    'lab_up.c',
    'main.c',
    'run.c',
    'skeleton.c',
    'status.c',
    'table.c',
  ),
  [jobs, lab, model, service, dependency('libcurl'), dependency('libpcap')],
]}
