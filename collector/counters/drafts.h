/* Gathers single values, whatever their source, into the ports' readings. */
#pragma once

#include "collector/counters/series.h"
#include "common/model/batch.h"
#include "common/model/counter_settings.h"

/* One leaf of gNMI, or one field of an sFlow sample. */
struct update {
	uint32_t link;
	uint8_t source;  /* enum reading_source */
	uint8_t meaning; /* an enum reading, LEAF_OPER_STATE, LEAF_ADMIN_STATE or LEAF_LAST_CLEAR */
	uint8_t rank;    /* see struct counter_mapping */
	uint8_t priorities;
	uint16_t speaker; /* tells apart a source's agents, if several report one port */
	bool narrow;      /* it wraps at 32 bits */
	bool any_wrap;    /* a reset would show in another counter, so every decrease is a wrap */
	bool watermark;   /* see struct counter_mapping */
	uint64_t id;      /* tells apart a port's counters */
	uint64_t value;   /* an enum oper_state for the two states */
	double scale;     /* of a rise; 0 stands for 1 */
	uint64_t device_ns, now_ns;
};

struct drafts;

/* The arguments must outlive it. counts are the tracker's. NULL if there is no memory. */
struct drafts *drafts_new(const struct topology *topology, const struct counter_settings *settings,
                          struct batch_writer *writer, uint64_t *counts);
/* Accepts NULL. */
void drafts_free(struct drafts *drafts);

void drafts_take(struct drafts *drafts, const struct update *update);
/* A gauge from a sampled packet. There are many of these, so they are gathered for longer. */
void drafts_take_sampled(struct drafts *drafts, uint32_t link, enum reading gauge, uint64_t value,
                         uint64_t now_ns);
/* The port's counters began anew: none that its source gave before is to be compared again. */
void drafts_restart(struct drafts *drafts, const struct update *update);

/* A series for the caller's own use, named by the update. It is not `begun` after a silence. */
struct series *drafts_series(struct drafts *drafts, const struct update *update);

void drafts_tick(struct drafts *drafts, uint64_t now_ns);
