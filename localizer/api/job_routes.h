/* The routes that end a job, list versions and explain. */
#pragma once

#include "localizer/api/routes.h"

void job_routes_end(struct api_routes *routes, struct exchange *exchange);
void job_routes_get_explain(struct api_routes *routes, struct exchange *exchange);
void job_routes_post_explain(struct api_routes *routes, struct exchange *exchange);
void job_routes_versions(struct api_routes *routes, struct exchange *exchange);
