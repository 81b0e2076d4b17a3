/*
 * All that matters of one mirror copy, in one word. Sorting a probe's sightings as numbers puts
 * them in the order of its journey, by leg and TTL and with no clock.
 *
 *     leg:2  hops into the leg:6  ingress:1  place:23
 *
 * The place is the link that leaves the mirrored port or, if the copy names no port, the number of
 * links plus the switch.
 */
#pragma once

#include "common/model/records.h"
#include "common/model/topology.h"

#define SIGHTING_PLACE_BITS 23

_Static_assert(2 * TOPOLOGY_CABLES_MAX + TOPOLOGY_SWITCHES_MAX < 1 << SIGHTING_PLACE_BITS,
               "every place must fit a sighting");

static inline uint32_t sighting_make(enum leg leg, uint8_t ttl, bool egress, uint32_t place)
{
	/* Hosts start at a TTL of 64, 128 or 255, all of which count up from 0 or 1 this way. */
	uint32_t hops = -(uint32_t)ttl & 0x3f;

	return (uint32_t)leg << 30 | hops << 24 | (uint32_t)!egress << SIGHTING_PLACE_BITS | place;
}

/* Two different sightings at one position mean two different paths. */
static inline uint32_t sighting_position(uint32_t sighting)
{
	return sighting >> SIGHTING_PLACE_BITS;
}

static inline enum leg sighting_leg(uint32_t sighting)
{
	return sighting >> 30;
}

static inline unsigned sighting_hops(uint32_t sighting)
{
	return sighting >> 24 & 0x3f;
}

static inline bool sighting_is_ingress(uint32_t sighting)
{
	return sighting_position(sighting) & 1;
}

/* The link that leaves the mirrored port, or NONE. */
static inline uint32_t sighting_port(const struct topology *topology, uint32_t sighting)
{
	uint32_t place = sighting & ((1U << SIGHTING_PLACE_BITS) - 1);

	return place < topology->n_links ? place : NONE;
}

static inline uint32_t sighting_switch(const struct topology *topology, uint32_t sighting)
{
	uint32_t place = sighting & ((1U << SIGHTING_PLACE_BITS) - 1);

	return place < topology->n_links ? topology->links[place].from : place - topology->n_links;
}

struct sightings {
	uint32_t count;
	uint32_t list[PATH_HOPS_MAX];
};
