programs += {'faultline': [
  files(
    'capture.c',
    'command.c',
    'decode.c',
    'main.c',
    'skeleton.c',
    'table.c',
  ),
  [jobs, model, dependency('libpcap')],
]}
