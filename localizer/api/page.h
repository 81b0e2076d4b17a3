/* A plain page of the open faults, with no script. */
#pragma once

#include "localizer/api/routes.h"

void page_route_get(struct api_routes *routes, struct exchange *exchange);
