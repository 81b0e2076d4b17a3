advise_lib = static_library('advise',
  'action.c', 'balance.c', 'beat.c', 'controller.c', 'crowding.c', 'dispatch.c', 'drain.c', 'forwarding.c',
  'governor.c', 'guards.c', 'intent.c', 'journal.c', 'ladder.c', 'moves.c', 'outcome.c', 'outlook.c',
  'pinning.c', 'placer.c', 'plan.c', 'port_book.c', 'profile.c', 'remedies.c', 'review.c', 'sightings.c',
  'timetable.c', 'trail.c', 'tuning.c', 'windows.c',
  dependencies: [flow_records, iterations, jobs, locate])
advise = declare_dependency(link_with: advise_lib, dependencies: [flow_records, iterations, jobs, locate])
