/* Slurm's notation for many hosts: "gpu[01-16,20],r[1-2]n[1-4]". */
#pragma once

#include "common/base/error.h"

#define HOSTLIST_NAMES_MAX 131072
#define HOSTLIST_GROUPS_MAX 8 /* pairs of brackets in one name */

/* The name is valid during the call only. */
typedef void hostlist_visitor(const char *name, void *context);

/*
 * Visits each name in order, the last group varying fastest. Commas or white space separate
 * entries. Returns 0, -EINVAL or -E2BIG; names before the mistake have been visited by then.
 */
int hostlist_expand(const char *text, hostlist_visitor *visit, void *context, struct error *error);
