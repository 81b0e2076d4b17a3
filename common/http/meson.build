libcurl = dependency('libcurl')
http_lib = static_library('http', 'peer.c', dependencies: [service, libcurl])
http = declare_dependency(link_with: http_lib, dependencies: [service, libcurl])
