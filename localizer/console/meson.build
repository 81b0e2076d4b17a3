console_sources = files(
  'icon.svg', 'index.html', 'main.js',
  'core/address.js', 'core/api.js', 'core/dom.js', 'core/format.js', 'core/live.js',
  'core/memory.js', 'core/stage.js', 'core/theme.js', 'core/token.js',
  'parts/actions.js', 'parts/comparison.js', 'parts/fabric.js', 'parts/faults.js', 'parts/grid.js',
  'parts/header.js', 'parts/heat_map.js', 'parts/hops.js', 'parts/keys.js', 'parts/layout.js',
  'parts/marks.js', 'parts/names.js', 'parts/search_box.js', 'parts/timeline.js',
  'parts/advice.js', 'parts/confirm.js', 'parts/congestion.js', 'parts/remedies.js', 'parts/rulings.js',
  'style/drawings.css', 'style/frame.css', 'style/parts.css', 'style/theme.css',
  'views/coverage.js', 'views/device.js', 'views/fault.js', 'views/group.js', 'views/history.js',
  'views/hosts.js', 'views/job.js', 'views/jobs.js', 'views/link.js', 'views/map.js',
  'views/missing.js', 'views/search.js', 'views/silences.js',
  'views/action.js', 'views/steering.js', 'views/verdict.js')

console_files = custom_target(input: console_sources, output: 'console_files.c', capture: true,
  command: [embed, 'console_files', 'localizer/console', '@INPUT@'])
