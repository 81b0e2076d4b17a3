cli_sources = files(
  'command.c',
  'main.c',
)
cli_deps = [
  model,
]
