base_lib = static_library('base',
  'base/address.c',
  'base/document.c', 'base/encoding.c', 'base/error.c', 'base/intmap.c', 'base/moment.c', 'base/pages.c',
  'base/text.c',
  'base/text_place.c',
  include_directories: top, dependencies: jansson)
base = declare_dependency(link_with: base_lib, include_directories: top,
  dependencies: [jansson, libm])

wire_lib = static_library('wire',
  'wire/arp.c', 'wire/drop.c', 'wire/mirror.c', 'wire/packet.c', 'wire/probe.c', 'wire/shadow.c',
  'wire/ndp.c', 'wire/neighbour.c', 'wire/roce.c', 'wire/tunnel.c', 'wire/uet.c',
  dependencies: base)
wire = declare_dependency(link_with: wire_lib, dependencies: base)

model_lib = static_library('model',
  'model/batch.c', 'model/component.c', 'model/plane.c', 'model/policy.c', 'model/routes.c', 'model/topology.c',
  'model/counter_report.c', 'model/counter_settings.c',
  'model/readings.c', 'model/territory.c', 'model/topology_file.c', 'model/translation.c',
  dependencies: wire)
model = declare_dependency(link_with: model_lib, dependencies: wire)

suites += {'address': base, 'ndp': wire}
suites += {'batch': model, 'mirror': wire, 'probe': wire, 'topology': model}

subdir('telemetry')
subdir('flows')
subdir('relay')
subdir('service')
subdir('http')
subdir('bus')
subdir('port')
