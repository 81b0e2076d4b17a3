/* Which changes to the configuration a running service can follow. */
#pragma once

#include "common/base/document.h"

/* Compares two valid files. Returns 0, or -EINVAL and names a key that only a restart applies. */
int config_check_changes(json_t *running, json_t *wanted, struct error *error);
