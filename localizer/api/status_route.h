/* The route that tells how Faultline itself is doing. */
#pragma once

#include "localizer/api/routes.h"

void status_route_get(struct api_routes *routes, struct exchange *exchange);
