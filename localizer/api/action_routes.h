/* The journal of actions, the operator's say in it, and the exchange with `faultline apply`. */
#pragma once

#include "localizer/api/routes.h"

void action_routes_steering(struct api_routes *routes, struct exchange *exchange);
void action_routes_switch(struct api_routes *routes, struct exchange *exchange);
void action_routes_list(struct api_routes *routes, struct exchange *exchange);
void action_routes_get(struct api_routes *routes, struct exchange *exchange);
void action_routes_approve(struct api_routes *routes, struct exchange *exchange);
void action_routes_undo(struct api_routes *routes, struct exchange *exchange);
void action_routes_repaired(struct api_routes *routes, struct exchange *exchange);
void action_routes_claim(struct api_routes *routes, struct exchange *exchange);
void action_routes_report(struct api_routes *routes, struct exchange *exchange);
