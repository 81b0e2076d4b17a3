#include "localizer/infer/roles.h"

#include "localizer/jobs/skeleton.h"

/* Spells coincide within this part of their mean spacing. Older ones may have run together. */
#define TOGETHER_PARTS 6
#define SPELLS_COMPARED 16U
#define TOGETHER_SHARE 0.8
/* Experts exchange in every layer of every micro-batch, and gradients a few times a step. */
#define FREQUENT_RATIO 1.5

struct cast {
	const struct job *job;
	const struct heard *heard;
	double least_bursts;
};

static bool has_pair(const struct cast *cast, uint32_t from, uint32_t to)
{
	const struct job_flow *flow;

	return skeleton_find(cast->job, from, to, &flow) > 0;
}

static bool is_mutual(const struct cast *cast, uint32_t a, uint32_t b)
{
	return has_pair(cast, a, b) && has_pair(cast, b, a);
}

/* Whether a third NIC exchanges with both. `own` are the pairs from the same NIC. */
static bool is_in_triangle(const struct cast *cast, const struct job_flow *pair,
                           const struct job_flow *own)
{
	for (; own < cast->job->flows + cast->job->n_flows && own->from_nic == pair->from_nic;
	     own++)
		if (own != pair && is_mutual(cast, pair->to_nic, own->to_nic) &&
		    has_pair(cast, own->to_nic, pair->from_nic))
			return true;
	return false;
}

/* The share of one pair's spells in which the other also sent. */
static double share_together(const struct heard_pair *a, const struct heard_pair *b)
{
	uint64_t slack_ns =
		(a->last_ns - a->first_ns) / (MAX_OF(a->bursts, b->bursts) + 1) / TOGETHER_PARTS;
	unsigned count = MIN_OF(a->n_spells, SPELLS_COMPARED), together = 0, at = 0;

	for (const struct heard_spell *spell = a->spells + a->n_spells - count;
	     spell < a->spells + a->n_spells; spell++) {
		while (at < b->n_spells && b->spells[at].end_ns + slack_ns < spell->start_ns)
			at++;
		together +=
			at < b->n_spells && b->spells[at].start_ns <= spell->start_ns + slack_ns;
	}
	return count ? (double)together / count : 0;
}

static enum job_axis role_of(const struct cast *cast, const struct job_flow *pair,
                             const struct job_flow *own)
{
	if (!has_pair(cast, pair->to_nic, pair->from_nic))
		return JOB_DP;

	const struct heard_pair *out = heard_find(cast->heard, pair->from_nic, pair->to_nic);
	const struct heard_pair *back = heard_find(cast->heard, pair->to_nic, pair->from_nic);
	bool together = share_together(out, back) + share_together(back, out) >= 2 * TOGETHER_SHARE;

	if ((together || out->sampled) && is_in_triangle(cast, pair, own))
		return JOB_EP;
	if (!together)
		return JOB_PP;
	return out->bursts > FREQUENT_RATIO * cast->least_bursts ? JOB_EP : JOB_DP;
}

void roles_assign(struct job *job, const struct heard *heard)
{
	struct job_flow *pairs = job->flows;
	size_t n_pairs = job->n_flows;
	struct cast cast = {job, heard, UINT32_MAX};
	const struct job_flow *own = pairs;

	for (size_t i = 0; i < n_pairs; i++) {
		uint32_t bursts = heard_find(heard, pairs[i].from_nic, pairs[i].to_nic)->bursts;

		cast.least_bursts = MIN_OF(cast.least_bursts, bursts);
	}
	for (size_t i = 0; i < n_pairs; i++) {
		if (own->from_nic != pairs[i].from_nic)
			own = &pairs[i];
		pairs[i].axis = role_of(&cast, &pairs[i], own);
	}
}
