/* The routes by which the API describes itself. */
#pragma once

#include "localizer/api/routes.h"

void document_routes_index(struct api_routes *routes, struct exchange *exchange);
/* The OpenAPI document or a JSON Schema, by the last part of the path. */
void document_routes_file(struct api_routes *routes, struct exchange *exchange);
