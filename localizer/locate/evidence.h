/*
 * Recent lost probes, each with the components that it implicates, and indexed by them. Both
 * rings are bounded; the oldest loss gives way.
 */
#pragma once

#include "localizer/locate/blame.h"

#define EVIDENCE_LOSSES_MAX 16384
#define EVIDENCE_HITS_MAX (1U << 18)
#define LOSS_HITS_MAX (COMPONENTS_PER_LINK * (BLAMED_LINKS_MAX + 1))

/* Stands for an outage that was over too soon to be a fault. */
#define BLIP_ID UINT32_MAX

/* One loss's bearing on one component. */
struct hit {
	struct component component;
	struct passes passes;       /* the component's, when the loss became known */
	struct passes large, alike; /* likewise of large probes, and of those with its pattern */
	float weight;               /* summed over the component's blamed links */
	float payload_weight;       /* over those on which the probe had its payload */
	bool in_bundle;    /* one of its blamed links was guessed among its parallels only */
	bool guessed;      /* all of them were guessed */
	uint64_t loss;     /* its number */
	uint64_t previous; /* the number of the component's previous hit, or 0 */
};

enum retry_result {
	RETRY_UNKNOWN,
	RETRY_LOST,
	RETRY_ANSWERED,
};

struct loss {
	struct path_record record;
	struct hit *hits;
	uint32_t n_hits;
	float total_weight, top_weight; /* over the blamed links */
	float explained;                /* its chance under the faults of its time */
	uint32_t fault;                 /* the id of the fault that explains it, BLIP_ID or 0 */
	uint32_t background_link;       /* where it counts as background loss, or NONE */
	enum retry_result retry;
	uint64_t suspected_ns;   /* when it first backed a suspicion, or 0 */
	uint64_t believed_ns;    /* when it first backed a strong one, or 0 */
	uint64_t previous_alike; /* the number of an earlier loss of its retry bucket, plus one */
	uint64_t first_hit;      /* its number */
	uint64_t gathered;       /* the latest gathering that took it */
};

struct evidence {
	const struct health *health;
	struct loss *losses;
	struct hit *hits;
	uint64_t *latest_hits; /* by component */
	uint32_t *blamed; /* by link: the losses that implicated it, whether kept or not; wraps */
	uint64_t oldest_loss, next_loss, next_hit;
	uint64_t latest_alike[EVIDENCE_LOSSES_MAX]; /* by retry bucket: a loss's number plus one */
	uint64_t gathering;
	struct loss draft;
	struct hit draft_hits[LOSS_HITS_MAX];
	uint16_t *draft_places; /* by component: its place in draft_hits, if that holds it */
};

#define LOSS_SET_MAX 1024
#define LOSS_SET_HORIZONS_MAX 8

/* Losses to be weighed together. Pointers stay valid until the next evidence_keep(). */
struct loss_set {
	struct loss *losses[LOSS_SET_MAX];
	uint32_t count;
	/* Components with more losses than were gathered, and the latest hit that was left out. */
	const struct hit *horizons[LOSS_SET_HORIZONS_MAX];
	uint32_t n_horizons;
};

/* Returns 0 or -ENOMEM; evidence_fini() is due either way. */
int evidence_init(struct evidence *evidence, const struct health *health);
void evidence_fini(struct evidence *evidence);

/* Works out what a loss implicates. The draft is valid until the next one. */
struct loss *evidence_draft(struct evidence *evidence, const struct path_record *record,
                            const struct blame *blame);
/* Stores the draft. */
void evidence_keep(struct evidence *evidence);
void evidence_forget_all(struct evidence *evidence);

/* Attaches a retry's fate to the loss that caused it, if that is still at hand. */
void evidence_note_retry(struct evidence *evidence, const struct outcome *retry);

static inline struct loss *evidence_loss(const struct evidence *evidence, uint64_t number)
{
	return &evidence->losses[number % EVIDENCE_LOSSES_MAX];
}

/* How many of a component's losses to look at. A few are enough to start a lead. */
enum depth {
	DEPTH_GLANCE = 24,
	DEPTH_FULL = 256,
};

/* Empties a set, to be filled by evidence_gather() and then put in order by evidence_finish(). */
void evidence_begin(struct evidence *evidence, struct loss_set *set);
/* Adds a component's latest losses, from number `since` on, that belong to a fault (0: none). */
void evidence_gather(struct evidence *evidence, struct component component, uint32_t fault,
                     uint64_t since, enum depth depth, struct loss_set *set);
void evidence_finish(const struct evidence *evidence, struct loss_set *set);

static inline bool loss_is_large(const struct loss *loss)
{
	return outcome_is_large(&loss->record.probe);
}

static inline enum trait loss_pattern(const struct loss *loss)
{
	return TRAIT_PATTERN + loss->record.probe.variant.pattern % PROBE_PATTERNS;
}

/* NULL if the loss does not implicate the component. */
const struct hit *loss_find_hit(const struct loss *loss, struct component component);
