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

subdir('common')
subdir('lab')
subdir('cli')

# The programs are declared here so that they land side by side at the top of the build folder.
faultline = executable('faultline', cli_sources, dependencies: cli_deps, install: true)

if get_option('tests')
  subdir('tests')
endif
