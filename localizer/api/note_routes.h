/* The routes that acknowledge faults and keep silences. */
#pragma once

#include "localizer/api/routes.h"

void note_routes_acknowledge(struct api_routes *routes, struct exchange *exchange);
void note_routes_list_silences(struct api_routes *routes, struct exchange *exchange);
void note_routes_silence(struct api_routes *routes, struct exchange *exchange);
void note_routes_end_silence(struct api_routes *routes, struct exchange *exchange);
