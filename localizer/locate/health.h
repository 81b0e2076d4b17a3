/* What has gone well: the probes that crossed each segment, and the state of each mirror stream. */
#pragma once

#include "common/model/component.h"
#include "common/model/plane.h"
#include "common/model/records.h"
#include "localizer/locate/sampler.h"

#define BACKGROUND_BUCKETS 16
/* It takes this long to learn the paths, and which parallel links the copies name. */
#define LEARNING_NS (2 * NS_PER_S)

/* Against losses, the sampled passes count; against delays, the timely ones. */
enum health_view {
	VIEW_LOSSES,
	VIEW_DELAYS,
	HEALTH_VIEWS,
};

/* A fault may harm only probes with some trait, and then only their passes speak against it. */
enum trait {
	TRAIT_ANY,
	TRAIT_LARGE,
	TRAIT_PATTERN, /* the first of PROBE_PATTERNS */
	TRAITS = TRAIT_PATTERN + PROBE_PATTERNS,
};

/* Passes of large probes, which wrap. */
struct large_passes {
	uint32_t by_pattern[PROBE_PATTERNS];
};

/* One cache line, which is all that a tally has to fetch. */
struct segment_health {
	_Alignas(CACHE_LINE_BYTES) uint32_t passed; /* wraps */
	uint32_t window_passed;
	uint64_t passed_ns; /* the latest pass; 0 if none */
	uint64_t witnessed_ns;
	uint64_t window_ns;
	uint32_t witnessed;               /* passes that copies showed; wraps */
	float rate;                       /* passes a second in the last complete window */
	uint32_t fresh;                   /* passes of new five-tuples; wraps */
	uint32_t sender;                  /* a node */
	uint32_t set_aside[HEALTH_VIEWS]; /* passes that do not count as evidence; they wrap */
	uint16_t largest;                 /* since it was last cleared */
	uint8_t bucket;                   /* of the background */
};

/* A share of missed copies, with older copies counting ever less. */
struct miss_rate {
	float due, missed;
};

struct stream_health {
	uint64_t heard_ns;
	uint64_t pattern_ns[PROBE_PATTERNS]; /* when a copy with each was last heard */
	uint64_t copies;
	struct miss_rate recent, steady, large;
	uint8_t format;
	bool names_ports, egress;
};

/* The fabric as the servers in one seat see it. Each has mirror streams of its own. */
struct viewpoint {
	struct stream_health *streams;
	uint8_t *depths;
	struct miss_rate leaves[2];
};

struct health {
	const struct topology *topology;
	enum health_view view;
	struct segment_health *segments;
	struct stream_health *streams;             /* by switch */
	uint32_t *switch_passed;                   /* by node: over all that it sends */
	uint32_t *switch_set_aside;                /* of those */
	struct large_passes *large, *switch_large; /* by segment, and by node */
	bool *nic_answers;                         /* it has been known to answer */
	uint8_t *tiers,
		*depths; /* by switch: hops from the nearest leaf, and from its plane's prober */
	struct miss_rate leaves[2]; /* over all leaves: small copies and large ones */
	bool tunnels;               /* some switch decapsulates */
	uint64_t first_pass_ns;
	struct background {
		double passed, lost;
	} background[BACKGROUND_BUCKETS];
	uint64_t faded_ns;
	struct sampler sampler;
	/* With several servers on a plane, the streams above are their sum, and the depths those of
	 * the lead. Without, `viewpoints` is NULL. */
	struct viewpoint *viewpoints;
	const struct plane *planes;
	unsigned n_planes;
	uint8_t leads[PLANES_MAX]; /* a seat for each plane */
};

/* Running counts, which wrap: only differences mean anything. */
struct passes {
	uint32_t exact;  /* through the component */
	uint32_t shared; /* through it or a link parallel to it */
};

static inline struct passes passes_between(struct passes before, struct passes after)
{
	return (struct passes){after.exact - before.exact, after.shared - before.shared};
}

static inline struct passes passes_sum(struct passes a, struct passes b)
{
	return (struct passes){a.exact + b.exact, a.shared + b.shared};
}

static inline uint64_t passes_total(struct passes passes)
{
	return (uint64_t)passes.exact + passes.shared;
}

/* Returns 0 or -ENOMEM; health_fini() is due either way. */
int health_init(struct health *health, const struct topology *topology, const struct plane *planes,
                unsigned n_planes);
/* Likewise, for the view of delays. It reads the passes of `losses`, which must outlive it. */
int health_init_delays(struct health *delays, const struct health *losses);
void health_fini(struct health *health);

void health_add_tallies(struct health *health, struct health *delays, const struct tally *tallies,
                        uint32_t count, uint64_t now_ns);
void health_add_stream(struct health *health, unsigned seat, const struct stream_record *record);

/* Measures depths from this server from now on, in the switches of its plane. */
void health_set_lead(struct health *health, const struct plane *plane, const bool *switches);
const struct stream_health *health_streams_of(const struct health *health, unsigned seat);
/*
 * With the streams and depths of the server that sent a probe, since only its own copies can tell
 * of it. The result may lie in *room, and is valid until the health changes.
 */
const struct health *health_seen_by(const struct health *health, const struct path_record *record,
                                    struct health *room);

struct passes health_passes(const struct health *health, struct component component);
/* Small probes are not counted by pattern, so a pattern's passes are estimated from the large. */
struct passes health_passes_with(const struct health *health, struct component component,
                                 enum trait trait);
/* Only these show that a link is up: a rerouted probe whose copies are lost is credited all the
 * same. */
uint32_t health_witnessed(const struct health *health, struct component component);
/* Among how many links the component's shared passes are spread. */
uint32_t health_sharing(const struct health *health, struct component component);
/* Whether copies tell the links of a bundle apart. */
bool health_names_members(const struct health *health, uint32_t bundle);
/* How many of a host's NICs have been known to answer. */
unsigned health_answering_nics(const struct health *health, uint32_t host);

/* Whether most copies of the latest answered probes through a switch were missing. */
bool health_stream_is_failing(const struct health *health, uint32_t node);
/* Whether a switch's copies since the probe have had other patterns only. */
bool health_lacks_pattern(const struct health *health, uint32_t node, const struct outcome *probe);
/* An upper estimate of the chance that a switch's copy of a probe did not reach us. */
double health_copy_miss(const struct health *health, uint32_t node,
                        const struct path_record *record, bool with_payload);

/* Counts a share of a lost probe that no known fault explains, or takes it back. */
void health_add_stray_loss(struct health *health, uint32_t link, double share, uint64_t now_ns);
/* An upper estimate of the loss on a healthy link. */
double health_background_loss(const struct health *health);
