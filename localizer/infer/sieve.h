/* Sorts the heard pairs: which recur too often to be chance, and which are storage or the past. */
#pragma once

#include "localizer/jobs/heard.h"

/* No pair is taken for past before it has been silent this long. */
#define SIEVE_PAST_MIN_NS (5 * NS_PER_S)

enum lead_grade {
	LEAD_FAINT,  /* sampled too seldom to count without a sibling on another rail */
	LEAD_LIKELY, /* counts inside a job, but may not shape one */
	LEAD_FIRM,
};

struct lead {
	const struct heard_pair *pair;
	enum lead_grade grade;
};

struct leads {
	struct lead *all; /* sorted by their NICs; valid until the table changes */
	uint32_t count;
	uint64_t last_ns; /* when any was last heard */
	uint32_t *first;  /* by NIC, and one more: where the leads from it begin */
};

/* Returns 0 or -ENOMEM. leads_fini() is due either way. */
int sieve(const struct heard *heard, const struct topology *topology, struct leads *leads);
void leads_fini(struct leads *leads);

/* NULL if there is none. */
const struct lead *leads_find(const struct leads *leads, uint32_t from, uint32_t to);
/* Whether the same hosts have such a pair on another rail, and it is no faint one. */
bool leads_have_sibling(const struct leads *leads, const struct topology *topology,
                        const struct heard_pair *pair);
