/* The routes that add, list, end and explain jobs. */
#pragma once

#include "localizer/api/routes.h"

void job_routes_end(struct api_routes *routes, struct exchange *exchange);
void job_routes_get_explain(struct api_routes *routes, struct exchange *exchange);
void job_routes_post_explain(struct api_routes *routes, struct exchange *exchange);
void job_routes_versions(struct api_routes *routes, struct exchange *exchange);
void job_routes_list(struct api_routes *routes, struct exchange *exchange);
void job_routes_put(struct api_routes *routes, struct exchange *exchange);
void job_routes_remove(struct api_routes *routes, struct exchange *exchange);
void job_routes_traffic(struct api_routes *routes, struct exchange *exchange);
