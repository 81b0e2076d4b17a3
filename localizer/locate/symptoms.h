/* What a lead's losses have in common, and the kind of fault that this makes it. */
#pragma once

#include "localizer/locate/fault.h"
#include "localizer/locate/solver.h"

struct symptoms {
	uint32_t lost, first_tries; /* a retry repeats its probe, so it shows nothing new of it */
	uint32_t lost_in_burst, lost_unseen;
	uint32_t current; /* with no reroute since their path was learned */
	uint32_t flows;   /* at least this many different ones */
	uint32_t retries_lost, retries_answered;
	uint64_t passed_early; /* among the first three quarters of the losses */
	uint32_t large, smallest_large;
	uint32_t damaged, damaged_bounces, clocked;
	uint32_t pathless; /* sprayed, so that a retry takes another way */
	uint64_t total_delay_ns;
	uint32_t in_class; /* first tries in a job's class, which by_dscp leaves out */
	uint32_t by_dscp[64], in_class_by_dscp[64], by_pattern[PROBE_PATTERNS];
	uint64_t dscps;      /* a bit for each among all first tries */
	uint32_t parts;      /* how many links of a switch, or NICs of a host, lost probes */
	uint32_t disjoint;   /* losses that have none of those in common */
	uint32_t one_way[2]; /* losses that only one direction of a cable explains */
	uint64_t first_sent_ns, last_sent_ns, suspected_ns, believed_ns;
	uint64_t span_ns; /* of the losses at hand */
	const struct loss *example;
};

void symptoms_collect(const struct topology *topology, const struct loss_set *set,
                      const struct solution *solution, unsigned lead, struct symptoms *symptoms);

/*
 * Returns false if more losses could well change the answer; *diagnosis is then the best guess.
 * n_dscps is how many the probes carry.
 */
bool symptoms_diagnose(const struct symptoms *symptoms, const struct lead *lead, uint32_t sharing,
                       unsigned n_dscps, struct diagnosis *diagnosis);

/* The share of the suspect's own probes that were lost, if `sharing` parallel links carried them.
 */
double symptoms_loss(const struct symptoms *symptoms, struct passes passed, uint32_t sharing);
