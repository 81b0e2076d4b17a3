# The API serves these.
api_documents = custom_target(output: 'api_documents.c', capture: true,
  input: files('openapi.json', 'actions.schema.json', 'counters.schema.json', 'faults.schema.json',
    'flows.schema.json', 'iterations.schema.json', 'job.schema.json', 'jobs.schema.json',
    'links.schema.json', 'paths.schema.json', 'status.schema.json', 'topology.schema.json'),
  command: [embed, 'api_documents', 'config', '@INPUT@'])
