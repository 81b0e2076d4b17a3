relay_lib = static_library('relay', 'hub.c', 'trunk.c', 'retime.c', dependencies: flow_records)
relay = declare_dependency(link_with: relay_lib, dependencies: flow_records)
