/* The feed of events, a link's past, and the history's own state. */
#pragma once

#include "localizer/api/routes.h"

void history_routes_events(struct api_routes *routes, struct exchange *exchange);
void history_routes_link(struct api_routes *routes, struct exchange *exchange);
/* The status's "history". */
json_t *history_routes_health(struct api_routes *routes);
