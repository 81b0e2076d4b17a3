check = dependency('check')
unit_main = static_library('unit_main', 'unit/main.c', dependencies: [check, base])

# Each suite is unit/<name>_test.c, with what it links.
suites = {
}
foreach name, dependencies : suites
  test(name, executable(name + '_test', 'unit' / name + '_test.c',
    link_with: unit_main, dependencies: [check, dependencies]), timeout: 300)
endforeach
