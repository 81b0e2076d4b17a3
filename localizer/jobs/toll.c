#include "localizer/jobs/toll.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define NS_PER_HOUR 3.6e12
/* A slowdown is dated to the start of a step, and a fault to its first lost probe. */
#define ONSET_SLACK_NS (5 * NS_PER_S)
#define NEWS_AFTER_NS (10 * NS_PER_S)
#define NEWS_GROWTH 0.1
#define ANY_NEWS_AFTER_NS (300 * NS_PER_S)

struct harm harm_of(const struct fault *fault)
{
	enum fault_kind kind = fault->diagnosis.kind;
	bool swallows = kind == KIND_BLACKHOLE || kind == KIND_MTU;

	return (struct harm){.suspects = fault->suspects,
	                     .since_ns = fault->first_seen_ns,
	                     .stalls = swallows || kind == KIND_UNREACHABLE ||
	                               kind == KIND_OVERLAY || kind == KIND_LOOP ||
	                               kind == KIND_PFC_STORM,
	                     .swallows = swallows,
	                     .diverts = kind == KIND_DOWN || kind == KIND_FLAP};
}

void toll_follow(struct toll *toll, const struct fault *fault)
{
	struct harm harm = harm_of(fault);
	bool moved = !suspects_equal(&toll->harm.suspects, &harm.suspects);

	for (size_t i = 0; moved && i < toll->n_stakes; i++)
		impact_fini(&toll->stakes[i].impact);
	toll->harm = harm;
	memcpy(toll->only_job, fault->container.job, sizeof(toll->only_job));
	toll->warning = fault->warning;
}

/* The stakes are in the order of their serials, as every set of versions is. */
static struct stake *find_stake(const struct toll *toll, const struct job_version *version)
{
	size_t low = 0, high = toll->n_stakes;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (toll->stakes[middle].version->serial < version->serial)
			low = middle + 1;
		else
			high = middle;
	}
	return low < toll->n_stakes && toll->stakes[low].version == version ? &toll->stakes[low]
	                                                                    : NULL;
}

static void release_stake(struct stake *stake)
{
	impact_fini(&stake->impact);
	job_version_release(stake->version);
}

static bool may_hurt(const struct toll *toll, const struct job_version *version)
{
	return version->job && version->ending != VERSION_REMOVED &&
	       (!toll->only_job[0] || strcmp(toll->only_job, version->name) == 0);
}

int toll_join(struct toll *toll, const struct job_set *jobs)
{
	struct stake *stakes = calloc(jobs->count + 1, sizeof(*stakes));
	size_t count = 0, old = 0;

	if (!stakes)
		return -ENOMEM;
	for (size_t i = 0; i < jobs->count; i++) {
		struct job_version *version = jobs->versions[i];

		if (!may_hurt(toll, version))
			continue;
		while (old < toll->n_stakes && toll->stakes[old].version->serial < version->serial)
			release_stake(&toll->stakes[old++]);
		if (old < toll->n_stakes && toll->stakes[old].version == version)
			stakes[count++] = toll->stakes[old++];
		else
			stakes[count++].version = job_version_hold(version);
	}
	while (old < toll->n_stakes)
		release_stake(&toll->stakes[old++]);
	free(toll->stakes);
	toll->stakes = stakes;
	toll->n_stakes = count;
	return 0;
}

int toll_assess(struct toll *toll, const struct assessor *assessor, bool again)
{
	/* What is heard now says nothing of a job that has ended: another may have its hosts. */
	struct assessor deaf = {.topology = assessor->topology, .routes = assessor->routes};
	int changed = 0;

	for (struct stake *stake = toll->stakes; stake < toll->stakes + toll->n_stakes; stake++) {
		bool running = stake->version->ending == VERSION_CURRENT;

		if (stake->impact.testimony && !(again && running))
			continue;

		int status = impact_assess(&stake->impact, running ? assessor : &deaf,
		                           stake->version->job, &toll->harm);

		if (status < 0)
			return status;
		changed |= status;
	}
	return changed;
}

void toll_fini(struct toll *toll)
{
	for (size_t i = 0; i < toll->n_stakes; i++)
		release_stake(&toll->stakes[i]);
	free(toll->stakes);
}

bool toll_hurts(const struct toll *toll, const struct job_version *version)
{
	const struct stake *stake = find_stake(toll, version);

	return stake && stake->impact.relation != RELATION_NONE;
}

bool toll_has_new_stake(const struct toll *toll)
{
	for (const struct stake *stake = toll->stakes; stake < toll->stakes + toll->n_stakes;
	     stake++)
		if (!stake->charged && stake->impact.relation != RELATION_NONE &&
		    stake->version->ending == VERSION_CURRENT)
			return true;
	return false;
}

struct cost cost_add(struct cost sum, struct cost more)
{
	return (struct cost){sum.gpu_hours + more.gpu_hours, MAX_OF(sum.basis, more.basis),
	                     sum.shared || more.shared};
}

const char *cost_basis_name(enum cost_basis basis)
{
	static const char *const names[] = {"unknown", "measured", "estimated"};

	return names[basis];
}

/* Only the faults with the strongest claim on a job pay for it. 0 is no claim. */
static unsigned claim_of(const struct toll *toll, const struct stake *stake)
{
	if (!stake || stake->impact.relation == RELATION_NONE)
		return 0;
	return !toll->warning * 8 + stake->impact.relation * 2 + toll->harm.stalls;
}

/* The share of its time that a job is losing to the network. */
static double share_lost(const struct witness_pace *pace)
{
	if (pace->cause == CAUSE_COMPUTE)
		return 0;
	if (pace->gait == GAIT_STALLED)
		return 1;
	if (pace->gait != GAIT_SLOWED || pace->step_ns <= pace->baseline_ns)
		return 0;
	return 1 - (double)pace->baseline_ns / (double)pace->step_ns;
}

struct bill {
	const struct account *account;
	struct witness_pace pace;
	uint64_t now_ns;
	uint32_t gpus;
	unsigned payers;
};

static bool began_before(const struct witness_pace *pace, const struct toll *toll)
{
	return pace->since_ns + pace->step_ns + ONSET_SLACK_NS < toll->harm.since_ns;
}

/* A fault is located after it began, so the first charge reaches back, but not over another's. */
static double time_lost_ns(const struct bill *bill, const struct toll *toll,
                           const struct stake *stake)
{
	const struct witness_pace *pace = &bill->pace;
	const struct account *account = bill->account;
	uint64_t from_ns = MAX_OF(account->read_ns, toll->harm.since_ns);
	double span_ns = (double)elapsed_ns(bill->now_ns, from_ns);

	if (!pace->baseline_ns)
		return pace->gait == GAIT_RESTING ? 0 : span_ns * (1 - stake->prior_share);
	if (account->running)
		return (double)elapsed_ns(pace->lost_ns, account->lost_ns) -
		       stake->prior_share * span_ns;
	return (double)elapsed_ns(bill->now_ns, MAX_OF(from_ns, pace->since_ns)) *
	       (share_lost(pace) - stake->prior_share);
}

static void charge(const struct bill *bill, const struct toll *toll, struct stake *stake, bool pays)
{
	const struct witness_pace *pace = &bill->pace;
	bool stepping = pace->gait == GAIT_STEPPING || pace->gait == GAIT_SLOWED;
	struct cost cost = {.shared = bill->payers > 1 || !pays};

	if (!stake->charged && began_before(pace, toll))
		stake->prior_share = share_lost(pace);
	stake->charged = true;
	stake->prior_share = MIN_OF(stake->prior_share, share_lost(pace));
	if (pace->silent_ns && !stake->silent_ns && !stake->prior_share) {
		stake->silent_from = pace->silent_from;
		stake->silent_to = pace->silent_to;
		stake->silent_ns = pace->silent_ns;
	}
	if (pace->baseline_ns)
		cost.basis = COST_MEASURED;
	else if (toll->harm.stalls && !stepping)
		cost.basis = COST_ESTIMATED;
	if (pays && cost.basis != COST_UNKNOWN)
		cost.gpu_hours =
			time_lost_ns(bill, toll, stake) / NS_PER_HOUR * bill->gpus / bill->payers;
	stake->accrued = cost_add(stake->accrued, cost);
}

void tolls_charge(struct toll *const *tolls, size_t n_tolls, const struct job_version *version,
                  struct account *account, const struct job_witness *witness, uint64_t now_ns)
{
	struct bill bill = {.account = account, .now_ns = now_ns};
	unsigned strongest = 0;

	for (size_t i = 0; i < n_tolls; i++) {
		unsigned claim = claim_of(tolls[i], find_stake(tolls[i], version));

		bill.payers = claim > strongest ? 1 : bill.payers + (claim == strongest);
		strongest = MAX_OF(strongest, claim);
	}
	if (!strongest) {
		account->running = false;
		return;
	}
	bill.gpus = job_gpus(version->job);
	if (witness->pace)
		witness->pace(witness->context, version->job, &bill.pace);
	for (size_t i = 0; i < n_tolls; i++) {
		struct stake *stake = find_stake(tolls[i], version);
		unsigned claim = claim_of(tolls[i], stake);

		if (claim)
			charge(&bill, tolls[i], stake, claim == strongest);
	}
	*account = (struct account){now_ns, bill.pace.lost_ns, bill.pace.baseline_ns != 0};
}

bool toll_is_news(const struct toll *toll, uint64_t now_ns)
{
	uint64_t age_ns = elapsed_ns(now_ns, toll->published_ns);
	struct cost accrued = {0}, published = {0};

	for (size_t i = 0; i < toll->n_stakes; i++) {
		accrued = cost_add(accrued, toll->stakes[i].accrued);
		published = cost_add(published, toll->stakes[i].published);
	}

	double growth = fabs(accrued.gpu_hours - published.gpu_hours);

	if (age_ns >= ANY_NEWS_AFTER_NS && growth > 0)
		return true;
	return age_ns >= NEWS_AFTER_NS && (accrued.basis != published.basis ||
	                                   growth > NEWS_GROWTH * fabs(published.gpu_hours));
}

void toll_publish(struct toll *toll, uint64_t now_ns)
{
	for (size_t i = 0; i < toll->n_stakes; i++)
		toll->stakes[i].published = toll->stakes[i].accrued;
	toll->published_ns = now_ns;
}
