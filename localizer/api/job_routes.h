/* The routes that end a job and list versions. */
#pragma once

#include "localizer/api/routes.h"

void job_routes_end(struct api_routes *routes, struct exchange *exchange);
void job_routes_versions(struct api_routes *routes, struct exchange *exchange);
