hook_lib = static_library('hook', 'hook.c', 'order.c', 'passes.c', 'prefix.c', 'runner.c',
  'widen.c',
  dependencies: [base, threads])
hook = declare_dependency(link_with: hook_lib, dependencies: [base, threads])

programs += {
  'faultline-hook-linux': [
    files('linux/main.c', 'linux/state.c', 'linux/survey.c', 'linux/wanted.c'), hook],
  'faultline-hook-frr': [
    files('frr/drain.c', 'frr/main.c', 'frr/pbr.c', 'frr/running.c', 'frr/state.c', 'frr/survey.c'),
    hook],
}
suites += {'hook_order': hook}
