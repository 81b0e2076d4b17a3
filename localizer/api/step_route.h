/* The route that gives a running job's steps. */
#pragma once

#include "localizer/api/routes.h"

void step_route_get(struct api_routes *routes, struct exchange *exchange);
