/* The readers of each format, which add to a census. Those of text may change it. */
#pragma once

#include <string.h>

#include "cli/topology/census.h"
#include "cli/topology/names.h"

/* One file, while it is read. */
struct reading {
	struct census *census;
	const char *path;
	const char *device;           /* whose view the file is, if the user said so; or NULL */
	char found_device[NAME_SIZE]; /* likewise if the file says so; or "" */
	bool named_by_path;
};

/* Recognizes a file by its content, which is UTF-8 with line feeds. `device` may be NULL. */
void formats_read(struct census *census, const char *path, const char *device, char *text);
/* After the last file. */
void formats_finish(struct census *census);

/* The device whose view a file is: as the user says, as the file says, or by the file's name. */
uint32_t reading_device(struct reading *reading);

void json_files_read(struct reading *reading, const char *text);
void clab_read(struct census *census, char *text);
void dot_read(struct census *census, char *text);
void slurm_topology_read(struct census *census, char *text);
void native_read(struct census *census, json_t *root);
/* These return false, having read nothing, if the input is not of their kind. */
bool sheet_read(struct census *census, const char *text);

bool sonic_read(struct reading *reading, json_t *root);
bool netbox_read(struct census *census, json_t *object);

/* A string, or else "". */
static inline const char *text_of(const json_t *value)
{
	return json_string_value(value) ?: "";
}

static inline const char *text_at(const json_t *object, const char *key)
{
	return text_of(json_object_get(object, key));
}

/* Visits the lines of a text, cutting it up, and keeps the census's line number. */
static inline char *next_line(struct census *census, char **text)
{
	census->at.line++;
	return census->failed ? NULL : strsep(text, "\n");
}
