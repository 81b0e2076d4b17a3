/* Finds a request's route and has it answer. */
#pragma once

#include "localizer/api/routes.h"

void dispatch(struct api_routes *routes, struct exchange *exchange);
/* Whether its route needs no token. */
bool dispatch_is_public(const struct exchange *exchange);
