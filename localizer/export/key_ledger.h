/*
 * A file of the keys that a compacted topic may hold, one a line. It tells a later run which
 * of them are gone and need a tombstone.
 */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "common/model/topology.h"

/* The keys that exist now, numbered from 0. They are printable. */
struct key_set {
	uint32_t count;
	const char *(*key)(void *context, uint32_t row, char text[PORT_TEXT_SIZE]);
	bool (*has)(void *context, const char *key);
	void *context;
};

/*
 * Appends to an array the file's keys that the set lacks. A missing file has none, and lines that
 * are no keys are skipped. Returns 0 or -errno.
 */
int key_ledger_read_gone(const char *path, const struct key_set *set, json_t *gone);
/* Replaces the file atomically with the set's keys and those of the array. Returns 0 or -errno. */
int key_ledger_write(const char *path, const struct key_set *set, const json_t *gone);
