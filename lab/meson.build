clos_lib = static_library('clos', 'clos.c', 'ipv6.c', dependencies: model)
clos = declare_dependency(link_with: clos_lib, dependencies: model)

layouts_lib = static_library('layouts', 'layouts.c', dependencies: [clos, jobs])
layouts = declare_dependency(link_with: layouts_lib, dependencies: [clos, jobs])

subdir('netns')
subdir('sim')
subdir('training')
subdir('trials')
subdir('drill')
suites += {'shadow': [sim, trace]}
suites += {'timing': [clos, collector, prober]}
suites += {'ipv6': trials}
suites += {'layouts': layouts}
