/* The IPv4 half of neighbour.h. Each returns the length of the frame that it wrote, or 0. */
#pragma once

#include "common/wire/neighbour.h"

size_t arp_receive(struct neighbour *neighbour, struct cursor packet, uint8_t *answer);
size_t arp_ask(const struct neighbour *neighbour, uint8_t *frame);
