recording_lib = static_library('recording', 'layout.c', 'preface.c', 'reader.c', 'replayer.c',
  'verdicts.c', 'writer.c', dependencies: [collector, report, service, dependency('zlib')])
recording = declare_dependency(link_with: recording_lib, dependencies: [bus, collector, report])
