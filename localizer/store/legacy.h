/* The JSON state files that Faultline kept before history.db. */
#pragma once

#include "common/model/topology.h"
#include "localizer/store/sql.h"

struct legacy {
	const char *folder;
	const struct topology *topology;
};

/* A database_seed, whose context is a struct legacy. It changes none of the files. */
int legacy_import(void *context, struct sql *sql, struct error *error);
/* Renames the files once they have been imported, or else warns of any that lie there unread. */
void legacy_retire(const char *folder, bool imported);
