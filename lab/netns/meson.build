multiarch = run_command(cc.cmd_array(), '-print-multiarch', check: false).stdout().strip()
datapath_object = custom_target(
  input: 'datapath.bpf.c', output: 'datapath.bpf.o', depfile: 'datapath.bpf.d',
  command: [find_program('clang'), '-target', 'bpf', '-mcpu=v3', '-O2', '-g', '-ffreestanding',
    '-Wall', '-Wextra', '-Werror', '-I', meson.project_source_root(),
    '-idirafter', '/usr/include' / multiarch,
    '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'])
datapath_bytes = custom_target(
  input: datapath_object, output: 'datapath.inc', capture: true,
  command: ['sh', '-c', 'od -An -v -tu1 "$0" | sed "s/[0-9][0-9]*/&,/g"', '@INPUT@'])

libbpf = dependency('libbpf')
lab_lib = static_library('lab',
  'config.c', 'containers.c', 'datapath.c', 'delay.c', 'devices.c', 'fabric.c', 'faults.c',
  'folder.c', 'keeper.c', 'lab.c', 'namespace.c', 'routing.c', 'shaping.c', 'trainer.c',
  'transfer.c', 'transfer_streams.c', datapath_bytes,
  dependencies: [model, libbpf])
lab = declare_dependency(link_with: lab_lib, dependencies: [clos, libbpf])

suites += {'clos': clos}
