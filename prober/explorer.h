/* Invents flows: at random, to learn paths, or aimed at one link, to test it. */
#pragma once

#include "common/base/random.h"
#include "common/model/plane.h"
#include "common/model/records.h"
#include "prober/share.h"

#define FIRST_SOURCE_PORT 1024

struct explorer;

/* The arguments must outlive it. NULL when out of memory. */
struct explorer *explorer_new(const struct topology *topology, const struct plane *plane,
                              struct share share, struct random *random);
/* Accepts NULL. */
void explorer_free(struct explorer *explorer);

/* Each returns false if the fabric allows no such flow. */

/* Visits the NICs in turn, and mixes in east-west probes and bounces. */
bool explorer_next(struct explorer *explorer, struct flow_key *key);
/* A bounce off both ends of a link, which must then cross it or one parallel to it. */
bool explorer_pin(struct explorer *explorer, uint32_t link, struct flow_key *key);
/* A bounce from another neighbour of the link's switch to its far end, which may well take it. */
bool explorer_pass_through(struct explorer *explorer, uint32_t link, struct flow_key *key);
/* A probe to a NIC beyond a link, which may cross it on the way there or back. */
bool explorer_aim(struct explorer *explorer, uint32_t link, struct flow_key *key);

/*
 * A probe that is tunnelled to the link's sender through a neighbour. It tries a link toward the
 * prober without its reverse, and any other without the sender's links toward the prober.
 */
bool explorer_cross(struct explorer *explorer, uint32_t link, struct flow_key *key);
