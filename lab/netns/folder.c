#include "lab/netns/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/document.h"
#include "common/base/units.h"

#define STATE_MAX_BYTES (16u << 20)

/* The state goes last, so that a removal that was cut short can be finished. */
static const char *const files[] = {FOLDER_TOPOLOGY, FOLDER_CONFIG, FOLDER_STATE};

int folder_open(const char *path, struct error *error)
{
	int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (folder >= 0 && flock(folder, LOCK_EX) == 0)
		return folder;

	int code = errno;

	if (folder >= 0)
		close(folder);
	return error_set(error, code, "%s: %s", path, strerror(code));
}

json_t *folder_read_state(int folder, struct error *error)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/self/fd/%d/" FOLDER_STATE, folder);
	return document_load(path, STATE_MAX_BYTES, error);
}

static bool holds_lab(int folder)
{
	struct error ignored;
	json_t *state = folder_read_state(folder, &ignored);
	bool ours = json_object_get(state, FOLDER_STATE_KEY);

	json_decref(state);
	return ours;
}

int folder_check_free(int folder, struct error *error)
{
	if (holds_lab(folder))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		if (faccessat(folder, files[i], F_OK, AT_SYMLINK_NOFOLLOW) == 0)
			return error_set(error, EINVAL,
			                 "%s is not a lab's; move it or choose another --dir",
			                 files[i]);
	return 0;
}

int folder_write(int folder, const char *name, const json_t *document, struct error *error)
{
	int file = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
	FILE *out = file < 0 ? NULL : fdopen(file, "w");

	if (!out && file >= 0)
		close(file);
	if (!out)
		return error_set(error, EIO, "cannot write %s: %m", name);

	bool failed = json_dumpf(document, out, JSON_INDENT(1) | JSON_REAL_PRECISION(15)) ||
	              fputc('\n', out) == EOF;

	if (fclose(out) == 0 && !failed)
		return 0;
	error_format(error, "cannot write %s: %m", name);
	unlinkat(folder, name, 0);
	return -EIO;
}

void folder_clear(int folder)
{
	if (!holds_lab(folder))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		unlinkat(folder, files[i], 0);
}
