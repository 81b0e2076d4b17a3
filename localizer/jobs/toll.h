/*
 * What one fault takes from the jobs that run while it is open. docs/impact.md has the rules.
 * Times are monotonic.
 */
#pragma once

#include "localizer/jobs/impact.h"
#include "localizer/jobs/version.h"
#include "localizer/locate/fault.h"

enum cost_basis {
	COST_UNKNOWN,
	COST_MEASURED,
	COST_ESTIMATED, /* in part, at least */
};

struct cost {
	double gpu_hours; /* may dip below 0 while a job is faster than before the fault */
	enum cost_basis basis;
	bool shared; /* with another fault, for some of the time */
};

/* A version that was valid at some time of the fault, whether it is hurt or not. */
struct stake {
	struct job_version *version;
	struct impact impact;
	struct cost accrued, published;
	bool charged;
	double prior_share; /* of its time that the job was losing before the fault began */
	uint32_t silent_from, silent_to; /* the NICs of the pair that went silent first */
	uint64_t silent_ns;              /* 0 unless the job stalled */
};

/* It starts zeroed. */
struct toll {
	struct harm harm;
	char only_job[NAME_MAX_BYTES + 1]; /* the owner of a container at fault; "" for all jobs */
	bool warning;
	struct stake *stakes; /* the oldest version first */
	size_t n_stakes;
	uint64_t published_ns;
};

/* Where a version's lost time stands. It starts zeroed, and all faults share it. */
struct account {
	uint64_t read_ns, lost_ns; /* at the latest charge */
	bool running;              /* it has been charged ever since */
};

struct harm harm_of(const struct fault *fault);
/* Takes a fault's latest revision. If its place has changed, the next toll_assess() starts anew. */
void toll_follow(struct toll *toll, const struct fault *fault);
/* Adds the versions that it lacks, and drops removed ones. Returns 0 or -ENOMEM. */
int toll_join(struct toll *toll, const struct job_set *jobs);
/*
 * Judges the new stakes or, with `again`, those of running jobs too. Returns as impact_assess()
 * does.
 */
int toll_assess(struct toll *toll, const struct assessor *assessor, bool again);
void toll_fini(struct toll *toll);

bool toll_hurts(const struct toll *toll, const struct job_version *version);
/* Whether it hurts a running job that has not been charged yet. */
bool toll_has_new_stake(const struct toll *toll);

/* Shares what a version has lost since the last call among the open faults that hurt it. */
void tolls_charge(struct toll *const *tolls, size_t n_tolls, const struct job_version *version,
                  struct account *account, const struct job_witness *witness, uint64_t now_ns);

/* Whether the costs have moved enough, for long enough, to be worth a revision of their own. */
bool toll_is_news(const struct toll *toll, uint64_t now_ns);
void toll_publish(struct toll *toll, uint64_t now_ns);

struct cost cost_add(struct cost sum, struct cost more);
const char *cost_basis_name(enum cost_basis basis);
