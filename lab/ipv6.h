/*
 * The lab and the simulator plan their addresses in IPv4. In IPv6, a.b.c.d is 2001:db8:ab:c::d, so
 * prefixes stay prefixes, and addresses differ in their upper half as real ones do.
 */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

uint32_t ipv6_of_plan(uint32_t ipv4);
unsigned ipv6_length_of_plan(unsigned ipv4_length);

/*
 * Turns the IPv4 addresses of a topology file into IPv6, in place. With ipv4_mirrors, the
 * collectors keep theirs, and the switches mirror from theirs. Returns false when out of memory.
 */
bool ipv6_renumber(json_t *topology, bool ipv4_mirrors);
