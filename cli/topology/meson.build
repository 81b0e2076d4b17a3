importer_needs = [clos, jobs, cc.find_library('csv'), dependency('libcgraph'), dependency('yaml-0.1')]
importer_lib = static_library('importer',
  'addresses.c', 'cabling.c', 'census.c', 'check.c', 'clab.c', 'classify.c', 'columns.c', 'cords.c',
  'diff.c', 'dot.c', 'formats.c', 'islands.c', 'json_files.c', 'lldp.c', 'lldp_json.c', 'lldp_text.c', 'names.c',
  'native.c', 'netbox.c', 'panels.c', 'rehearsal.c', 'sheet.c', 'slurm_topology.c',
  'sonic.c', 'write.c', 'yaml_tree.c',
  dependencies: importer_needs)
importer = declare_dependency(link_with: importer_lib, dependencies: [clos, jobs])
