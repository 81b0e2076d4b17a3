subdir('locate')
subdir('counts')
subdir('jobs')
subdir('iterations')
subdir('infer')
subdir('advise')
subdir('report')
subdir('explain')
subdir('trace')
subdir('map')
subdir('console')
subdir('store')
subdir('api')
subdir('export')
subdir('notify')
subdir('daemon')

# The lab is declared later, so these suites compile its Clos generator themselves.
test_fabric = declare_dependency(sources: files('../lab/clos.c'))
suites += {'report': [report, test_fabric], 'store': [handoff, store, test_fabric]}
suites += {'map': [map, test_fabric]}
suites += {'docket': [report, test_fabric]}
suites += {'trace': [handoff, trace, test_fabric]}
suites += {'counts': [counts, test_fabric, declare_dependency(sources: files('../tests/bench/traces.c'))]}
suites += {'live_flows': [ingester, store, test_fabric]}
suites += {'explain': [explain, store, test_fabric], 'impact': [explain, store, test_fabric]}
suites += {'export': [export, test_fabric, dependency('rdkafka')]}
suites += {'history': [explain, store, test_fabric]}
suites += {'history_links': [explain, store, test_fabric]}
suites += {'history_search': [explain, store, test_fabric]}
suites += {'guards': [report, test_fabric], 'placement': [report, test_fabric]}
