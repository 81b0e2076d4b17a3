/* Pins for switches that cannot match a flow's ports. */
#pragma once

#include "hooks/order.h"

/*
 * Leaves each switch one pin for each pair of addresses, which matches on those alone. Returns 0,
 * or -ENOTSUP if a pair's pins lead to different ports.
 */
int widen_pins(struct order *order, struct error *error);
