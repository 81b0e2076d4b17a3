#include "localizer/advise/timetable.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "common/base/sets.h"

#define REMEMBERED_NS (30 * NS_PER_S) /* and three steps: a silent flow still counts as load */
#define MEASURED_NS (4 * NS_PER_S)    /* likewise: the stretch over which a flow is measured */
#define FOLDED_STEPS 4
#define SLUMP 0.75 /* of its rate so far, in a flow's latest record */
#define STEADY 0.5 /* of the time; a flow with no step that sends less could be anywhere in it */
#define MUTE_SHARE_MAX 0.1
#define LIKE_SLICES 0.7
#define LIKE_DUTY 2.5 /* at most so many times another's */

/* A flow before it has a place among the others. */
struct draft {
	struct timed_flow flow; /* its phase counts within its job */
	uint32_t job;
};

struct builder {
	const struct timetable_sources *sources;
	struct timetable *timetable;
	uint32_t *nic_jobs;
	struct draft *drafts;
	uint32_t n_drafts;
	struct shelf {
		struct phase *phases;
		uint32_t count, first;
	} * shelves; /* by job */
};

static bool find_jobs(struct builder *builder)
{
	const struct timetable_sources *sources = builder->sources;
	uint32_t n_nics = sources->topology->n_nics;

	builder->nic_jobs = malloc((n_nics + 1) * sizeof(uint32_t));
	if (!builder->nic_jobs)
		return false;
	for (uint32_t nic = 0; nic < n_nics; nic++)
		builder->nic_jobs[nic] = sources->n_beats;
	for (uint32_t job = 0; job < sources->n_beats; job++) {
		const struct beat *beat = &sources->beats[job];

		builder->timetable->beats[job] = *beat;
		builder->timetable->beats[job].job = NULL;
		for (uint32_t i = 0; beat->period_ns && i < beat->job->n_nics; i++)
			builder->nic_jobs[beat->job->nics[i]] = job;
	}
	return true;
}

/* Lays a flow's latest steps over each other. Returns the slices in which it sends. */
static uint64_t fold(const struct sighting *seen, const struct beat *beat, float active[SLICES])
{
	double newest = beat_place(beat, seen->stints[seen->n_stints - 1].start_ns),
	       oldest = newest;
	uint64_t mask = 0;

	for (unsigned i = seen->n_stints; i--;) {
		const struct stint *stint = &seen->stints[i];
		double start = beat_place(beat, stint->start_ns);
		double length = fmin(stint->seconds * NS_PER_S / (double)beat->period_ns, 1);
		double at = (start - floor(start)) * SLICES, end = at + fmax(length * SLICES, 1e-3);

		if (newest - start > FOLDED_STEPS - 0.5)
			break;
		oldest = start;
		for (unsigned slice = (unsigned)at; slice < end; slice++) {
			active[slice % SLICES] += (float)(fmin(end, slice + 1) - fmax(at, slice));
			mask |= UINT64_C(1) << slice % SLICES;
		}
	}

	float steps = (float)floor(newest - oldest + 1.25);

	for (unsigned slice = 0; slice < SLICES; slice++)
		active[slice] = MIN_OF(active[slice] / steps, 1);
	return mask;
}

/* The share of one's slices that are among the other's, or next to them. */
static double share_near(uint64_t one, uint64_t other)
{
	uint64_t near =
		other | other << 1 | other >> 1 | other << (SLICES - 1) | other >> (SLICES - 1);

	return one ? (double)__builtin_popcountll(one & near) / __builtin_popcountll(one) : !other;
}

/* At least 1 if a flow belongs in the phase, whose duty is still a sum. */
static double likeness(const struct phase *phase, uint64_t mask, double duty)
{
	double ratio = duty * phase->count / phase->duty;

	return MIN_OF(MIN_OF(share_near(mask, phase->mask), share_near(phase->mask, mask)) /
	                      LIKE_SLICES,
	              LIKE_DUTY * MIN_OF(ratio, 1 / ratio));
}

static bool shelve(struct builder *builder, struct draft *draft, const struct phase *own)
{
	struct shelf *shelf = &builder->shelves[draft->job];
	uint32_t best = 0;
	double best_likeness = -1;

	if (!shelf->phases)
		shelf->phases = calloc(PHASES_PER_JOB, sizeof(*shelf->phases));
	if (!shelf->phases)
		return false;
	for (uint32_t i = 0; i < shelf->count && best_likeness < 1; i++) {
		double like = likeness(&shelf->phases[i], own->mask, own->duty);

		if (like > best_likeness) {
			best = i;
			best_likeness = like;
		}
	}
	if (best_likeness < 1 && shelf->count < PHASES_PER_JOB) {
		best = shelf->count++;
		shelf->phases[best].mask = own->mask;
	}

	struct phase *phase = &shelf->phases[best];

	draft->flow.phase = best;
	phase->count++;
	phase->load += (float)(draft->flow.rate / builder->sources->link_bytes_per_s);
	phase->duty += own->duty;
	phase->busy += own->busy;
	for (unsigned slice = 0; slice < SLICES; slice++)
		phase->active[slice] += own->active[slice];
	return true;
}

static bool shelve_by_step(struct builder *builder, struct draft *draft,
                           const struct sighting *seen)
{
	struct phase own = {.duty = (float)(draft->flow.rate / builder->sources->link_bytes_per_s)};

	own.mask = fold(seen, &builder->sources->beats[draft->job], own.active);
	for (unsigned slice = 0; slice < SLICES; slice++)
		own.busy += own.active[slice] / SLICES;
	own.busy = MAX_OF(own.busy, own.duty);
	return shelve(builder, draft, &own);
}

/* An action may come so soon after a slump that the mean would hide what it then gains. */
static double present_speed(const struct sighting *seen, double mean)
{
	if (!seen->metered || !seen->n_stints)
		return mean;

	const struct stint *last = &seen->stints[seen->n_stints - 1];

	return last->bytes < SLUMP * mean * last->seconds ? last->bytes / last->seconds : mean;
}

static bool take(struct builder *builder, const struct sighting *seen)
{
	const struct timetable_sources *sources = builder->sources;
	uint32_t job = seen->phased ? builder->nic_jobs[seen->name.source] : sources->n_beats;
	uint64_t steps_ns = job < sources->n_beats ? 3 * sources->beats[job].period_ns : 0;
	uint64_t since_ns = elapsed_ns(seen->heard_ns, MEASURED_NS + steps_ns);
	uint64_t way_ns = sighting_way_ns(seen);
	double speed = sighting_speed(seen, MAX_OF(since_ns, sources->changed_ns));
	struct draft *draft = &builder->drafts[builder->n_drafts];

	*draft = (struct draft){
		.flow = {.name = seen->name,
	                 .source_port = seen->source_port,
	                 .destination_port = seen->destination_port,
	                 .way = seen->way,
	                 .timed = seen->timed,
	                 .heard_ns = seen->heard_ns,
	                 .rate = (float)sighting_rate(seen, since_ns),
	                 .speed = (float)present_speed(
				 seen, speed > 0 ? speed : sighting_speed(seen, since_ns)),
	                 .fresh = way_ns > sources->changed_ns && speed > 0 &&
	                          elapsed_ns(sources->now_ns, way_ns) <
	                                  sources->stale_ns + steps_ns},
		.job = job};
	/* Where every packet is counted, silence means that the flow has ended. */
	if (draft->flow.rate <= 0 || !seen->way.n_links ||
	    elapsed_ns(sources->now_ns, seen->heard_ns) >
	            (seen->metered ? MIN_OF(sources->stale_ns, REMEMBERED_NS)
	                           : REMEMBERED_NS + steps_ns))
		return true;
	builder->n_drafts++;
	builder->timetable->heard_ns = MAX_OF(builder->timetable->heard_ns, seen->heard_ns);
	return job == sources->n_beats || shelve_by_step(builder, draft, seen);
}

/* Counters also tell of traffic that no flow record shows. */
static double spare_on(const struct timetable_sources *sources, uint32_t link, float carried)
{
	double spare = sources->link_bytes_per_s - carried;

	if (!sources->profiles || !profile_is_strained(&sources->profiles[link]))
		return spare;
	return fmin(spare, sources->link_bytes_per_s * profile_remaining(&sources->profiles[link]));
}

/* A flow without bursts is taken to send as fast as the others on its way let it. */
static double busy_share(const struct builder *builder, const struct draft *draft,
                         const float *carried)
{
	double spare = builder->sources->link_bytes_per_s;

	if (draft->flow.timed && draft->flow.speed > 0)
		return fmin(draft->flow.rate / draft->flow.speed, 1);
	for (uint32_t i = 0; i < draft->flow.way.n_links; i++)
		if (draft->flow.way.links[i] != NONE)
			spare = fmin(spare, spare_on(builder->sources, draft->flow.way.links[i],
			                             carried[draft->flow.way.links[i]]));
	return draft->flow.rate / (draft->flow.rate + fmax(spare, 0));
}

static bool shelve_stepless(struct builder *builder)
{
	float *carried = calloc(builder->sources->topology->n_links + 1, sizeof(*carried));
	struct draft *end = builder->drafts + builder->n_drafts;
	bool fits = carried;

	for (const struct draft *draft = builder->drafts; fits && draft < end; draft++)
		for (uint32_t i = 0; i < draft->flow.way.n_links; i++)
			if (draft->flow.way.links[i] != NONE)
				carried[draft->flow.way.links[i]] += draft->flow.rate;
	for (struct draft *draft = builder->drafts; fits && draft < end; draft++) {
		if (draft->job < builder->sources->n_beats)
			continue;

		float busy = (float)busy_share(builder, draft, carried);
		float duty = (float)(draft->flow.rate / builder->sources->link_bytes_per_s);

		fits = shelve(builder, draft,
		              &(struct phase){.mask = busy >= STEADY ? UINT64_MAX : 0,
		                              .duty = busy >= STEADY ? busy : duty,
		                              .busy = busy});
	}
	free(carried);
	return fits;
}

static float overlap_of(const struct phase *one, const struct phase *other)
{
	float shared = 0, one_sum = 0, other_sum = 0;

	for (unsigned slice = 0; slice < SLICES; slice++) {
		shared += MIN_OF(one->active[slice], other->active[slice]);
		one_sum += one->active[slice];
		other_sum += other->active[slice];
	}
	return shared > 0 ? shared / MIN_OF(one_sum, other_sum) : 0;
}

static void finish_job(struct timetable *timetable, struct shelf *shelf, uint32_t job)
{
	struct phase *phases = timetable->phases + timetable->n_phases;

	shelf->first = timetable->n_phases;
	timetable->n_phases += shelf->count;
	for (uint32_t i = 0; i < shelf->count; i++) {
		struct phase *phase = &phases[i];
		float count = (float)shelf->phases[i].count;

		*phase = shelf->phases[i];
		phase->job = job;
		phase->first_of_job = shelf->first;
		phase->first = timetable->n_flows;
		phase->load /= count;
		phase->duty /= count;
		phase->busy /= count;
		for (unsigned slice = 0; slice < SLICES; slice++)
			phase->active[slice] /= count;
		timetable->n_flows += phase->count;
		phase->count = 0;
	}
	for (uint32_t i = 0; i < shelf->count; i++)
		for (uint32_t j = 0; j < shelf->count; j++)
			phases[i].overlap[j] = overlap_of(&phases[i], &phases[j]);
}

static bool sort_flows(struct builder *builder)
{
	struct timetable *timetable = builder->timetable;
	size_t n_phases = 1;

	for (uint32_t job = 0; job <= timetable->n_beats; job++)
		n_phases += builder->shelves[job].count;
	timetable->phases = calloc(n_phases, sizeof(*timetable->phases));
	timetable->flows = calloc(builder->n_drafts + 1, sizeof(*timetable->flows));
	if (!timetable->phases || !timetable->flows)
		return false;
	for (uint32_t job = 0; job <= timetable->n_beats; job++)
		finish_job(timetable, &builder->shelves[job], job);
	for (struct draft *draft = builder->drafts; draft < builder->drafts + builder->n_drafts;
	     draft++) {
		draft->flow.phase += builder->shelves[draft->job].first;

		struct phase *phase = &timetable->phases[draft->flow.phase];

		timetable->flows[phase->first + phase->count++] = draft->flow;
	}
	return true;
}

enum role {
	SENDS = 1,
	RECEIVES = 2,
};

static bool has_unseen_senders(const struct job *job, const uint8_t *roles)
{
	uint32_t receivers = 0, mute = 0;

	for (uint32_t i = 0; i < job->n_nics; i++) {
		receivers += roles[job->nics[i]] >= RECEIVES;
		mute += roles[job->nics[i]] == RECEIVES;
	}
	return mute > MUTE_SHARE_MAX * receivers;
}

/* In a collective all who receive also send. Where many seem not to, a free link may not be free.
 */
static bool doubt_partial_jobs(struct builder *builder)
{
	struct timetable *timetable = builder->timetable;
	const struct phase *end = timetable->phases + timetable->n_phases;
	uint8_t *roles = calloc(builder->sources->topology->n_nics + 1, 1);

	if (!roles)
		return false;
	for (const struct timed_flow *flow = timetable->flows;
	     flow < timetable->flows + timetable->n_flows; flow++) {
		if (!timetable_matters(timetable, &timetable->phases[flow->phase]))
			continue;
		roles[flow->name.source] |= SENDS;
		roles[flow->name.destination] |= RECEIVES;
	}
	for (uint32_t job = 0; job < timetable->n_beats; job++)
		timetable->beats[job].partial =
			has_unseen_senders(builder->sources->beats[job].job, roles);
	for (const struct phase *phase = timetable->phases; phase < end; phase++)
		for (uint32_t i = 0; timetable->beats[phase->job].partial && i < phase->count; i++)
			timetable->flows[phase->first + i].fresh = false;
	free(roles);
	return true;
}

static void meet_at(struct timetable *timetable, uint32_t *sets, uint32_t *latest, uint32_t flow)
{
	if (*latest != NONE && timetable->flows[*latest].phase == timetable->flows[flow].phase)
		sets_join(sets, *latest, flow);
	*latest = flow;
}

/* It reuses the table by NIC, for the latest flow at each. */
static bool find_collectives(struct builder *builder)
{
	struct timetable *timetable = builder->timetable;
	uint32_t *sets = calloc(timetable->n_flows + 1, sizeof(*sets));

	if (!sets)
		return false;
	sets_init(sets, timetable->n_flows);
	memset(builder->nic_jobs, 0xff, builder->sources->topology->n_nics * sizeof(uint32_t));
	for (uint32_t i = 0; i < timetable->n_flows; i++) {
		const struct timed_flow *flow = &timetable->flows[i];

		if (!timetable_has_step(timetable, &timetable->phases[flow->phase]))
			continue;
		meet_at(timetable, sets, &builder->nic_jobs[flow->name.source], i);
		meet_at(timetable, sets, &builder->nic_jobs[flow->name.destination], i);
	}
	for (uint32_t i = 0; i < timetable->n_flows; i++)
		timetable->flows[i].collective = sets_find(sets, i);
	free(sets);
	return true;
}

static bool build(struct builder *builder, uint32_t end)
{
	struct sighting seen;

	if (!builder->drafts || !builder->shelves || !builder->timetable->beats ||
	    !find_jobs(builder))
		return false;
	for (uint32_t i = 1; i < end; i++)
		if (sightings_copy(builder->sources->sightings, i, builder->sources->now_ns,
		                   &seen) &&
		    !take(builder, &seen))
			return false;
	return shelve_stepless(builder) && sort_flows(builder) && doubt_partial_jobs(builder) &&
	       find_collectives(builder);
}

int timetable_init(struct timetable *timetable, const struct timetable_sources *sources)
{
	uint32_t end = sightings_end(sources->sightings);
	struct builder builder = {.sources = sources,
	                          .timetable = timetable,
	                          .drafts = calloc(end, sizeof(struct draft)),
	                          .shelves = calloc(sources->n_beats + 1, sizeof(struct shelf))};

	*timetable = (struct timetable){.beats = calloc(sources->n_beats + 1, sizeof(struct beat)),
	                                .n_beats = sources->n_beats};

	bool built = build(&builder, end);

	for (uint32_t job = 0; builder.shelves && job <= sources->n_beats; job++)
		free(builder.shelves[job].phases);
	free(builder.shelves);
	free(builder.drafts);
	free(builder.nic_jobs);
	return built ? 0 : -ENOMEM;
}

void timetable_fini(struct timetable *timetable)
{
	free(timetable->flows);
	free(timetable->phases);
	free(timetable->beats);
	*timetable = (struct timetable){0};
}

float timetable_clash(const struct timetable *timetable, uint32_t phase, uint32_t other)
{
	const struct phase *own = &timetable->phases[phase], *rival = &timetable->phases[other];
	float lost = MIN_OF(own->duty, rival->duty);

	if (own->job == rival->job && timetable_has_step(timetable, own))
		lost *= own->overlap[other - own->first_of_job];
	else
		lost = MIN_OF(lost, (own->duty * rival->busy + rival->duty * own->busy) / 2);
	return lost / own->duty;
}

bool timetable_always_meet(const struct timetable *timetable, uint32_t phase, uint32_t other)
{
	const struct phase *own = &timetable->phases[phase], *rival = &timetable->phases[other];

	return (own->job == rival->job && timetable_has_step(timetable, own)) ||
	       rival->busy >= STEADY;
}

bool timetable_matters(const struct timetable *timetable, const struct phase *phase)
{
	return phase->busy >= (timetable_has_step(timetable, phase) ? PHASE_MATTERS : STEADY);
}

uint64_t phase_busy_slices(const struct phase *phase, double share)
{
	uint64_t busy = 0;
	float most = 0;

	for (unsigned slice = 0; slice < SLICES; slice++)
		most = MAX_OF(most, phase->active[slice]);
	for (unsigned slice = 0; slice < SLICES; slice++)
		busy |= (uint64_t)(phase->active[slice] > share * most) << slice;
	return busy;
}
