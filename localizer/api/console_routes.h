/* The console's files. They hold no data, so they need no token. */
#pragma once

#include "localizer/api/routes.h"

void console_routes_page(struct api_routes *routes, struct exchange *exchange);
void console_routes_file(struct api_routes *routes, struct exchange *exchange);
/* Chart.js, from where the system has installed it. */
void console_routes_chart(struct api_routes *routes, struct exchange *exchange);
