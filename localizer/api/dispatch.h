/* Finds a request's route and has it answer. */
#pragma once

#include "localizer/api/routes.h"

void dispatch(struct api_routes *routes, struct exchange *exchange);
/* Whether some route that needs no token has this path. */
bool dispatch_is_public(const char *path);
