/* A few seconds of one plane's mirror copies and probe outcomes, summed up by switch. */
#pragma once

#include "common/model/plane.h"
#include "common/model/records.h"

/* A sample is full at either of these. */
#define SAMPLE_PROBES_MAX (1U << 17)
#define SAMPLE_COPIES_MAX (1U << 21)
#define SAMPLE_STRANGERS_MAX 8

/* The least that a switch's clock was ahead, which is when a probe was held up least. */
struct clock_fix {
	int64_t ahead_ns;
	uint64_t at_ns; /* or 0 */
};

struct switch_sample {
	uint32_t frames;     /* in GRE from its address */
	uint32_t copies;     /* of probes, and readable */
	uint32_t cut, alien; /* ending before the TCP header does; with no IP packet where due */
	uint32_t indexed;    /* naming a port that the topology knows */
	uint16_t cut_bytes, gre_protocol; /* of one such */
	bool has_profile;
	struct mirror_profile profile; /* under which alien frames hold probes */

	uint32_t tunnels, arrived, unwrapped; /* sent to it; seen there; seen again afterwards */

	uint32_t remarked; /* probes whose DSCP was right here, and wrong at the next copy */
	uint32_t remarked_by;
	uint8_t dscp_before, dscp_after;

	struct clock_fix early, late; /* in the first and the last third */
	int64_t ahead_ns;
	uint32_t stamps;
};

struct stranger {
	uint8_t version, address[16];
};

struct sample {
	const struct topology *topology;
	const struct plane *plane;
	struct switch_sample *switches;
	struct stranger strangers[SAMPLE_STRANGERS_MAX]; /* sources of GRE that are no switch */
	unsigned n_strangers;
	struct switch_sample entry; /* stands for the prober, before the first copy */
	struct outcome *probes;
	struct sampled_copy *copies;
	uint32_t n_probes, n_copies;
};

/* Returns 0 or -ENOMEM; sample_fini() is due either way. */
int sample_init(struct sample *sample, const struct topology *topology, const struct plane *plane);
void sample_fini(struct sample *sample);

static inline bool sample_is_full(const struct sample *sample)
{
	return sample->n_probes == SAMPLE_PROBES_MAX || sample->n_copies == SAMPLE_COPIES_MAX;
}

void sample_add_frame(struct sample *sample, const uint8_t *frame, size_t bytes);
/* In the order of sending. */
void sample_add_probe(struct sample *sample, const struct outcome *probe);
/* Follows each probe through its copies. Call it once, at the end. */
void sample_join(struct sample *sample);
