/*
 * Bounds the work on lost probes. When there are too many to weigh, only one probe in `stride`
 * counts as evidence, lost and passed alike, so loss rates stay true and only take longer to show.
 */
#pragma once

#include <stdbool.h>

#include "common/base/random.h"

/* A loss costs a few units, and one more for each link that it implicates. */
#define SAMPLER_WORK_PER_S 1e6

/* All zeroes is a sampler that takes everything. */
struct sampler {
	uint32_t stride;
	double work;   /* since the latest adjustment */
	double demand; /* lately: the work a second that all losses would take */
	uint64_t adjusted_ns;
	uint64_t skipped; /* losses */
	struct random random;
};

bool sampler_takes_loss(struct sampler *sampler);
void sampler_charge(struct sampler *sampler, uint32_t blamed_links);
/* How many of so many passes are left out. */
uint32_t sampler_passes_skipped(struct sampler *sampler, uint32_t passed);
/* Call it between reports, so that a report's passes and losses are sampled alike. */
void sampler_adjust(struct sampler *sampler, uint64_t now_ns);
