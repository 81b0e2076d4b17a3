notify_lib = static_library('notify',
  'agenda.c', 'agenda_file.c', 'alertmanager.c', 'courier.c', 'notifier.c', 'webhook.c',
  dependencies: [report, http, threads])
notify = declare_dependency(link_with: notify_lib, dependencies: [report, http, threads])

suites += {'notify': notify}
