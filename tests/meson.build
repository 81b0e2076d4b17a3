check = dependency('check')
unit_main = static_library('unit_main', 'unit/main.c', dependencies: [check, base])

foreach name, dependencies : suites
  test(name, executable(name + '_test', 'unit' / name + '_test.c',
    link_with: unit_main, dependencies: [check, dependencies]), timeout: 300)
endforeach

executable('bus_tap', 'system/bus_tap.c', dependencies: bus)
executable('clos_file', 'system/clos_file.c', dependencies: [base, test_fabric])
executable('lab_probe', 'system/lab_probe.c', dependencies: [service, dependency('libpcap')])

subdir('bench')
subdir('fuzz')
