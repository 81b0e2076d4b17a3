/* A JSON file in the state folder that a crash leaves whole, either old or new. */
#pragma once

#include <jansson.h>

#include "common/base/error.h"

#define STATE_FILE_MAX_BYTES (1u << 30)

struct state_file {
	const char *folder;
	const char *name;
};

/* *root is NULL if there is no such file yet. Returns 0 or -EINVAL. */
int state_file_load(struct state_file file, json_t **root, struct error *error);
/* Takes the reference, which may be NULL for "out of memory". Returns 0 or -errno. */
int state_file_save(struct state_file file, json_t *root, struct error *error);
/* Turns a complaint about the content into one that names the file and the cure. -EINVAL. */
int state_file_refuse(struct state_file file, struct error *error);
