#include "cli/job_file.h"

struct job *job_file_load(const char *path, const struct topology *topology, struct error *error)
{
	json_t *root = document_load(path, JOB_FILE_MAX_BYTES, error);
	struct job *job = root ? job_from_json(root, topology, error) : NULL;

	if (root && !job)
		error_prefix(error, "%s", path);
	json_decref(root);
	return job;
}
