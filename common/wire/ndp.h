/*
 * The IPv6 half of neighbour.h (RFC 4861). Each returns the length of the frame that it wrote,
 * or 0.
 */
#pragma once

#include "common/wire/neighbour.h"

/* `from` is the frame's Ethernet source. */
size_t ndp_receive(struct neighbour *neighbour, const uint8_t *from, struct cursor packet,
                   uint8_t *answer);
size_t ndp_ask(const struct neighbour *neighbour, uint8_t *frame);
/* Tells a switch that snoops on multicast to send us our solicitations (MLDv2, RFC 3810). */
size_t ndp_report(const struct neighbour *neighbour, uint8_t *frame);
