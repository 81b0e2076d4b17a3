/* Kinds of value that several parts of the configuration have. */
#pragma once

#include <limits.h>

#include "common/base/document.h"

/* A relative path starts at the folder of `file`. An absent one leaves `path` alone. */
void config_read_path(const struct field *object, const char *key, const char *file,
                      char path[PATH_MAX]);
/* librdkafka's properties as a new object of strings. */
json_t *config_read_properties(const struct field *properties);
