/* One mishap of a drill, as it went in the simulator or the lab. All times are of one clock. */
#pragma once

#include "common/model/component.h"

#define TRIAL_JOBS_MAX 16
#define TRIAL_STEPS_MAX (1U << 20) /* of one job; further ones are not noted */

enum mishap {
	MISHAP_DEAD_LINK,
	MISHAP_LOSSY_LINK,
	MISHAP_CONGESTED_QUEUE,
	MISHAP_MISPLACED_RANK,
	MISHAP_TELEMETRY_GAP, /* on a healthy fabric, for the first third of its time */
	MISHAP_RESTART,       /* of the localizer, a third of the way through a lossy link's time */
	MISHAPS,
};

extern const char *const mishap_names[]; /* NULL-ended */

/* A healthy stretch in which steering settles, then the mishap, then its repair and what follows.
 */
struct trial_plan {
	enum mishap mishap;
	uint64_t seed;
	uint64_t warm_up_ns, mishap_ns, recovery_ns;
	double loss; /* of a lossy link */
};

enum mark {
	MARK_INJECTED,
	MARK_DETECTED, /* Faultline first suspected it */
	MARK_LOCATED,  /* and opened a fault, or gave advice where there is none */
	MARK_ACTED,    /* the hook finished with the first action after it */
	MARK_REPAIRED,
	MARK_RESTORED, /* the hook finished undoing a drain */
	MARK_ENDED,
	MARKS,
};

/* It starts zeroed. */
struct trial {
	enum mishap mishap;
	char place[COMPONENT_TEXT_SIZE];
	uint64_t marks_ns[MARKS];              /* 0 for what did not happen */
	uint32_t actions, false_interventions; /* from the injection on */
	bool left_drained;                     /* at the end */
	struct trial_job {
		uint32_t gpus;
		uint32_t n_steps;
		uint64_t *ends_ns; /* of its steps, also of some after MARK_ENDED */
	} jobs[TRIAL_JOBS_MAX];
	uint32_t n_jobs;
};

/* Returns 0 or -ENOMEM. */
int trial_note_step(struct trial *trial, uint32_t job, uint64_t end_ns);
void trial_fini(struct trial *trial);

/* Only the first time counts. */
static inline void trial_mark(struct trial *trial, enum mark mark, uint64_t at_ns)
{
	if (!trial->marks_ns[mark])
		trial->marks_ns[mark] = at_ns;
}
