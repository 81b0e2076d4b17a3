/* The folder that identifies a lab, and the files that the lab keeps in it. */
#pragma once

#include <jansson.h>

#include "common/base/error.h"

#define FOLDER_TOPOLOGY "topology.json"
#define FOLDER_CONFIG "faultline.json"
/* Marks the other two as the lab's. The keeper holds a lock on it. */
#define FOLDER_STATE "lab.json"
/* Tells the state from another file of that name. */
#define FOLDER_STATE_KEY "faultline_lab"

/* Waits for other commands on this lab. Returns a descriptor that holds the turn, or -errno. */
int folder_open(const char *path, struct error *error);
/* Refuses a folder in which the lab would overwrite files that are not its own. */
int folder_check_free(int folder, struct error *error);
int folder_write(int folder, const char *name, const json_t *document, struct error *error);
/* Returns a new reference, or NULL. */
json_t *folder_read_state(int folder, struct error *error);
/* Removes the lab's files. */
void folder_clear(int folder);
