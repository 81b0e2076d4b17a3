project('faultline', 'c',
  version: '0.1.0',
  license: 'Apache-2.0',
  meson_version: '>= 1.0',
  default_options: ['c_std=gnu11', 'warning_level=2', 'werror=true', 'buildtype=debugoptimized'])

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE', '-DFAULTLINE_VERSION="@0@"'.format(meson.project_version()),
  '-Wshadow', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wvla',
  language: 'c')

# Headers are included by their path from the top: "common/model/topology.h".
top = include_directories('.')

jansson = dependency('jansson')
libm = cc.find_library('m')
threads = dependency('threads')
embed = find_program('scripts/embed')

# Each folder adds its programs (name: [sources, dependencies]) and its unit test suites
# (name: dependencies, for tests/unit/<name>_test.c).
programs = {}
suites = {}

subdir('config')
subdir('common')
subdir('prober')
subdir('collector/flows')
subdir('collector/counters')
subdir('collector')
subdir('localizer')
subdir('lab')
subdir('cli')
subdir('hooks')

# Declared here, so that the programs land side by side at the top of the build folder.
executables = {}
foreach name, program : programs
  executables += {name: executable(name, program[0], dependencies: program[1], install: true)}
endforeach

subdir('install')

if get_option('tests')
  subdir('tests')
endif
