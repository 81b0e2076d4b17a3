trace_lib = static_library('trace', 'answer.c', 'request.c', 'survey.c', dependencies: report)
trace = declare_dependency(link_with: trace_lib, dependencies: report)
