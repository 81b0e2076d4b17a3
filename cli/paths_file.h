/* Reads a file of path-loss counts, one JSON object on each line. */
#pragma once

#include "localizer/counts/trace.h"

#define UNKNOWN_PATHS_LISTED 100

struct paths_file {
	const char *name; /* for messages */
	struct trace trace;
	size_t n_paths;

	/* Paths that do not fit the topology. The first few are listed with line and reason. */
	size_t n_unknown;
	double lost_unknown;
	json_t *unknown;
};

/*
 * "-" is standard input. Returns 0, or -errno with a message in *error; paths_file_fini() is due
 * either way.
 */
int paths_file_read(struct paths_file *file, const char *path, const struct topology *topology,
                    struct error *error);
void paths_file_fini(struct paths_file *file);
