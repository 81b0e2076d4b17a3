/* Finds the topology's devices and ports by the names and numbers that telemetry gives them. */
#pragma once

#include "common/model/counter_settings.h"
#include "common/telemetry/observed.h"

struct names;

/*
 * Both must outlive it. It learns 32 names for each link, 4,194,304 at most; then the oldest goes
 * and *evictions rises. NULL if there is no memory.
 */
struct names *names_new(const struct topology *topology, const struct counter_settings *settings,
                        uint64_t *evictions);
/* Accepts NULL. */
void names_free(struct names *names);

/* The look-ups return NONE for a name that fits nothing, or several things. */

/* A name in any case, with or without its domain, or an address; a ":port" after it is ignored. */
uint32_t names_device(const struct names *names, const char *name);
uint32_t names_device_at(const struct names *names, const struct ip_address *address);

/* The link that leaves a port. "Et1/1", "eth1/1" and "Ethernet 1/1" are all "Ethernet1/1". */
uint32_t names_port(const struct names *names, uint32_t node, const char *name);
uint32_t names_port_at(const struct names *names, uint32_t node, uint32_t index);

struct queue_place {
	uint32_t link;
	uint32_t queue; /* NONE for the port itself */
};

/* Also knows SONiC's "Ethernet0:3" for a queue, and the OIDs that it has learnt. */
struct queue_place names_queue(const struct names *names, uint32_t node, const char *name);

/* Takes it from a device that two names mean the same, if one of them is known. */
void names_learn(struct names *names, uint32_t node, const char *name, const char *other);
void names_learn_index(struct names *names, uint32_t link, uint32_t index);

uint64_t names_hash(uint64_t seed, const char *text, size_t length);
