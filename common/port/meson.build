dpdk = dependency('libdpdk', include_type: 'system')

port_lib = static_library('port',
  'device.c', 'eal.c', 'engine.c', 'inlet.c', 'interface.c', 'outlet.c', 'placement.c', 'port.c',
  'stamps.c',
  c_args: '-DALLOW_EXPERIMENTAL_API', # for rte_eth_read_clock()
  dependencies: [bus, dpdk, dependency('numa')])
# No header here shows DPDK to its users, so they are spared its compiler flags.
port = declare_dependency(link_with: port_lib, dependencies: bus)

suites += {'stamps': port}
