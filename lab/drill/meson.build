drill_lib = static_library('drill', 'drill.c', 'goodput.c', 'trial.c', dependencies: report)
drill = declare_dependency(link_with: drill_lib, dependencies: report)
