/* An agenda in a file, which a crash leaves whole: either old or new. */
#pragma once

#include "common/base/error.h"
#include "localizer/notify/agenda.h"

/* Leaves the agenda alone if there is no such file. Returns 0 or -EINVAL. */
int agenda_load(struct agenda *agenda, const char *path, struct error *error);
/* Returns 0 or -errno. */
int agenda_save(struct agenda *agenda, const char *path, struct error *error);
