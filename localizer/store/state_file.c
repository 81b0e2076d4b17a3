#include "localizer/store/state_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/base/document.h"
#include "common/base/text.h"
#include "localizer/report/reporter.h"

#define PATH_SIZE (PATH_MAX + NAME_MAX)
#define CURE "; repair the file, or move it away to start without what it holds"

int state_file_load(struct state_file file, json_t **root, struct error *error)
{
	char path[PATH_SIZE];

	snprintf(path, sizeof(path), "%s/%s", file.folder, file.name);
	*root = NULL;
	if (access(path, F_OK) != 0 && errno == ENOENT)
		return 0;
	*root = document_load(path, STATE_FILE_MAX_BYTES, error);
	if (*root)
		return 0;
	text_append(error->text, sizeof(error->text), CURE);
	return -EINVAL;
}

int state_file_refuse(struct state_file file, struct error *error)
{
	error_prefix(error, "%s/%s", file.folder, file.name);
	text_append(error->text, sizeof(error->text), CURE);
	return -EINVAL;
}

static int write_durably(const char *path, const json_t *root)
{
	FILE *out = fopen(path, "we");
	int status = 0;

	if (!out)
		return -errno;
	if (json_dumpf(root, out, REPORT_DUMP_FLAGS) || fflush(out) || fsync(fileno(out)))
		status = errno ? -errno : -EIO;
	if (fclose(out) && !status)
		status = -errno;
	return status;
}

static int sync_folder(const char *folder)
{
	int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	int status = fd < 0 || fsync(fd) ? -errno : 0;

	if (fd >= 0)
		close(fd);
	return status;
}

int state_file_save(struct state_file file, json_t *root, struct error *error)
{
	char path[PATH_SIZE], fresh[PATH_SIZE];

	snprintf(path, sizeof(path), "%s/%s", file.folder, file.name);
	snprintf(fresh, sizeof(fresh), "%s/%s.new", file.folder, file.name);

	int status = root ? write_durably(fresh, root) : -ENOMEM;

	json_decref(root);
	if (!status)
		status = rename(fresh, path) ? -errno : sync_folder(file.folder);
	if (!status)
		return 0;
	unlink(fresh);
	return error_set(error, -status, "cannot write %s: %s; check the room and the rights there",
	                 path, strerror(-status));
}
