#include "localizer/notify/agenda_file.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "common/base/document.h"
#include "common/base/text.h"
#include "localizer/report/reporter.h"

#define FILE_VERSION 1
#define FILE_MAX_BYTES (256u << 20)

static bool take(struct agenda *agenda, json_t *root)
{
	json_t *firing, *queue, *member;
	json_int_t cursor;
	const char *key;
	int version;
	size_t i;
	bool whole = json_unpack(root, "{si sI so so !}", "version", &version, "cursor", &cursor,
	                         "firing", &firing, "queue", &queue) == 0;

	if (!whole || version != FILE_VERSION || cursor < 0 || !json_is_object(firing) ||
	    !json_is_array(queue))
		return false;
	json_object_foreach(firing, key, member) {
		uint64_t id;

		whole &= text_to_uint(key, 1, UINT32_MAX, &id) == 0 &&
		         notice_number(member, "id") == (json_int_t)id;
	}
	json_array_foreach(queue, i, member)
		whole &= notice_number(json_object_get(member, "fault"), "id") > 0;
	agenda->cursor = cursor;
	return whole && json_object_update(agenda->firing, firing) == 0 &&
	       json_array_extend(agenda->queue, queue) == 0;
}

int agenda_load(struct agenda *agenda, const char *path, struct error *error)
{
	if (access(path, F_OK) != 0 && errno == ENOENT)
		return 0;

	json_t *root = document_load(path, FILE_MAX_BYTES, error);
	bool taken = root && take(agenda, root);

	if (root && !taken)
		error_format(error, "%s: this is not a notifier's file of version %d", path,
		             FILE_VERSION);
	json_decref(root);
	if (taken)
		return 0;
	text_append(error->text, sizeof(error->text),
	            "; move it away, and the open faults are announced afresh");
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

/* The folder is not synced: the older file only has some notices sent twice. */
int agenda_save(struct agenda *agenda, const char *path, struct error *error)
{
	json_t *root = json_pack("{si sI sO sO}", "version", FILE_VERSION, "cursor",
	                         (json_int_t)agenda->cursor, "firing", agenda->firing, "queue",
	                         agenda->queue);
	char fresh[PATH_MAX + NAME_MAX];

	snprintf(fresh, sizeof(fresh), "%s.new", path);

	int status = root ? write_durably(fresh, root) : -ENOMEM;

	json_decref(root);
	if (status == 0 && rename(fresh, path))
		status = -errno;
	agenda->changed = status != 0;
	if (status == 0)
		return 0;
	unlink(fresh);
	return error_set(error, -status, "cannot write %s: %s", path, strerror(-status));
}
