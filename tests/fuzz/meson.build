# name: dependencies, for <name>_fuzz.c.
fuzzers = {
  'batch': clos,
  'capture': capture,
  'counters': [report, tracker],
  'gnmi': [report, tracker],
  'ipfix': telemetry,
  'job': [clos, job_sources],
  'meter': flows,
  'mirror': telemetry,
  'nccl_tests': nccl_tests,
  'nccl_error': explain,
  'probe': wire,
  'reassembly': telemetry,
  'recording': [clos, recording],
  'sflow': telemetry,
  'topology': importer,
}

fuzz_lib = static_library('fuzz', 'fuzz.c', dependencies: base, build_by_default: false)

# Only scripts/fuzz builds them, with clang. Other builds list them for clang-tidy.
foreach name, dependencies : fuzzers
  executable(name + '_fuzz', name + '_fuzz.c', link_whole: fuzz_lib, dependencies: dependencies,
    link_args: '-fsanitize=fuzzer', build_by_default: false)
endforeach
