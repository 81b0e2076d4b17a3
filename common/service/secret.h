/* Tokens and the like. No message ever quotes one. */
#pragma once

#include <stddef.h>

#include "common/base/error.h"

#define SECRET_SIZE 4096

/*
 * Copies the one word of printable ASCII that the text holds, whatever blank space is around it.
 * `origin` names the text in a complaint. Both return 0 or -EINVAL.
 */
int secret_take(const char *text, size_t length, const char *origin, char secret[SECRET_SIZE],
                struct error *error);
int secret_load(const char *path, char secret[SECRET_SIZE], struct error *error);
