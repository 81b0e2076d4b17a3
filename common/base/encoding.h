/* Text as people save it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "common/base/error.h"

/* Whether it begins with the mark of UTF-16. */
bool encoding_is_utf16(const char *bytes, size_t length);
/*
 * Takes UTF-8, or UTF-16 with its mark, with any line ends, and gives UTF-8 with line feeds. The
 * caller frees it; NULL on failure.
 */
char *encoding_decode(const char *bytes, size_t length, struct error *error);
