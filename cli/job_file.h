/* A job file on disk, for the commands that need no running system. */
#pragma once

#include "localizer/jobs/job.h"

/* The path may be "-". NULL with a message in *error. */
struct job *job_file_load(const char *path, const struct topology *topology, struct error *error);
