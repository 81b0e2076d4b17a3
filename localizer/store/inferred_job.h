/* An inferred job as a document, by names, so that it outlasts a change of the topology. */
#pragma once

#include "localizer/jobs/job.h"

/* Equal jobs give equal documents. NULL when out of memory. */
json_t *inferred_job_write(const struct job *job, const struct topology *topology);
/* NULL with a message in *error. */
struct job *inferred_job_read(json_t *document, const struct topology *topology,
                              struct error *error);
