programs += {'faultline-localizer': [
  files('detector.c', 'handoff.c', 'main.c'),
  [api, bus, export, store],
]}
