/*
 * Spends up to half of the steady rate on the links of running jobs, in each job's class. When one
 * of them is under watch for a faint loss, up to half of that goes to chasing it.
 */
#pragma once

#include "common/model/batch.h"
#include "common/model/focus.h"
#include "prober/schedule.h"

#define FOCUS_CHASES_MAX 32

struct focus {
	uint32_t n_lanes;
	struct schedule *schedule;
	struct pacer pacer;
	uint32_t wanted, phase; /* wanted: the sum of the lanes' rates */
	uint64_t ends_ns;
	uint64_t sent;
	uint32_t *links;     /* each plus one; 0 until its page has come */
	uint64_t *listed_ns; /* by link: until when it counts as a job's */
	struct watch chases[FOCUS_CHASES_MAX];
	uint32_t chase_total, chase_phase; /* chase_total: the sum of their rates */
	double chase_share, chases_owed;   /* of its turns */
	uint64_t chases_end_ns;
	struct lane {
		struct focus_lane given;
		uint32_t rates_through; /* of all lanes up to this one */
		uint32_t turn;
	} lanes[FOCUS_LANES_MAX];
};

/* It must be zeroed. Returns 0 or -ENOMEM; focus_fini() is due either way. */
int focus_init(struct focus *focus, struct schedule *schedule);
void focus_fini(struct focus *focus);

void focus_set_lanes(struct focus *focus, const struct batch *batch, uint64_t now_ns);
void focus_set_pages(struct focus *focus, const struct batch *batch, uint64_t now_ns);
void focus_note_watches(struct focus *focus, const struct batch *batch, uint64_t now_ns);

/* Lets the lanes lapse, and leaves `reserved` probes a second of the jobs' half to another use. */
void focus_tick(struct focus *focus, double reserved, uint64_t now_ns);

/*
 * Fills in the probes that are due, at most max, and returns how many. *in_class gets a bit for
 * each whose DSCP was not drawn at random.
 */
unsigned focus_take(struct focus *focus, uint64_t now_ns, struct choice *choices, unsigned max,
                    uint64_t *in_class);
