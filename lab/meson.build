clos_lib = static_library('clos', 'clos.c', dependencies: model)
clos = declare_dependency(link_with: clos_lib, dependencies: model)

subdir('netns')
subdir('sim')
subdir('trials')
suites += {'shadow': [sim, trace]}
suites += {'timing': [clos, collector, prober]}
