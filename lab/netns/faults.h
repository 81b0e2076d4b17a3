/*
 * Breaks and repairs a running lab. A target is "switch:port", "host:nic", a host, a switch or a
 * container.
 */
#pragma once

#include "lab/netns/lab.h"

struct lab_fault {
	struct fault_entry entry; /* but for its scope and target */
	const char *swap_with;    /* the port whose cable trades far ends with the target's */
	bool both;                /* directions of a link */
	bool dead;                /* a switch, which then receives and mirrors nothing either */
};

/* Adds to the faults that are present, and gives the Unix time just before it took effect. */
int lab_break(const struct lab *lab, const char *target, const struct lab_fault *fault,
              uint64_t *injected_ns, struct error *error);
/* Removes the faults that were put on a target, or with NULL all of them, and counts them. */
int lab_repair(const struct lab *lab, const char *target, unsigned *repaired, struct error *error);
