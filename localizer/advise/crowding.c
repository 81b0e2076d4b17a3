#include "localizer/advise/crowding.h"

#include <errno.h>
#include <stdlib.h>

#define LEAST_CAPACITY 1e-3

int crowding_init(struct crowding *crowding, const struct timetable *timetable,
                  const float *capacity, uint32_t n_links)
{
	size_t room = 1;

	for (uint32_t i = 0; i < timetable->n_flows; i++)
		room += timetable->flows[i].way.n_links;
	*crowding = (struct crowding){.timetable = timetable,
	                              .capacity = capacity,
	                              .ways = calloc(timetable->n_flows + 1, sizeof(struct way)),
	                              .first = calloc(n_links + 1, sizeof(uint32_t)),
	                              .tenants = calloc(room, sizeof(struct tenant)),
	                              .n_tenants = 1};
	if (!crowding->ways || !crowding->first || !crowding->tenants)
		return -ENOMEM;
	for (uint32_t i = 0; i < timetable->n_flows; i++)
		crowding_put(crowding, i, &timetable->flows[i].way);
	return 0;
}

void crowding_fini(struct crowding *crowding)
{
	free(crowding->ways);
	free(crowding->first);
	free(crowding->tenants);
	*crowding = (struct crowding){0};
}

static uint32_t *place_of(struct crowding *crowding, uint32_t link, uint32_t phase)
{
	uint32_t *place = &crowding->first[link];

	while (*place && crowding->tenants[*place].phase != phase)
		place = &crowding->tenants[*place].next;
	return place;
}

void crowding_lift(struct crowding *crowding, uint32_t flow)
{
	const struct way *way = &crowding->ways[flow];

	for (uint32_t i = 0; i < way->n_links; i++) {
		if (way->links[i] == NONE)
			continue;

		uint32_t *place =
			place_of(crowding, way->links[i], crowding->timetable->flows[flow].phase);
		uint32_t index = *place;

		if (--crowding->tenants[index].count)
			continue;
		*place = crowding->tenants[index].next;
		crowding->tenants[index].next = crowding->first_free;
		crowding->first_free = index;
	}
}

void crowding_put(struct crowding *crowding, uint32_t flow, const struct way *way)
{
	uint32_t phase = crowding->timetable->flows[flow].phase;

	crowding->ways[flow] = *way;
	for (uint32_t i = 0; i < way->n_links; i++) {
		if (way->links[i] == NONE)
			continue;

		uint32_t *place = place_of(crowding, way->links[i], phase);

		if (!*place) {
			*place =
				crowding->first_free ? crowding->first_free : crowding->n_tenants++;
			crowding->first_free = crowding->tenants[*place].next;
			crowding->tenants[*place] = (struct tenant){.phase = phase};
		}
		crowding->tenants[*place].count++;
	}
}

static double share_out(const struct crowding *crowding, uint32_t link, uint32_t phase,
                        double flows)
{
	const struct timetable *timetable = crowding->timetable;

	for (uint32_t at = crowding->first[link]; at; at = crowding->tenants[at].next) {
		const struct tenant *tenant = &crowding->tenants[at];

		if (!crowding->surely || tenant->phase == phase ||
		    timetable_always_meet(timetable, phase, tenant->phase))
			flows += (double)tenant->count *
			         timetable_clash(timetable, phase, tenant->phase);
	}
	return flows / MAX_OF(crowding->capacity[link], LEAST_CAPACITY);
}

double crowding_joining(const struct crowding *crowding, uint32_t link, uint32_t phase)
{
	return share_out(crowding, link, phase, 1);
}

double crowding_on(const struct crowding *crowding, uint32_t link, uint32_t phase)
{
	return share_out(crowding, link, phase,
	                 1.0 - timetable_clash(crowding->timetable, phase, phase));
}

double crowding_at_nics(const struct crowding *crowding, uint32_t flow)
{
	const struct way *way = &crowding->ways[flow];
	uint32_t phase = crowding->timetable->flows[flow].phase;
	double first = crowding_on(crowding, way->links[0], phase);
	double last = crowding_on(crowding, way->links[way->n_links - 1], phase);

	return MAX_OF(first, last);
}

/* A flow on a link that routes avoid is hashed onto another, and taken to meet one more there. */
static double slowdown_of(const struct crowding *crowding, uint32_t flow)
{
	const struct way *way = &crowding->ways[flow];
	double at_nics = crowding_at_nics(crowding, flow), worst = at_nics;

	for (uint32_t i = 1; i + 1 < way->n_links; i++) {
		uint32_t link = way->links[i];

		if (link == NONE)
			continue;

		double here = crowding->capacity[link] > 0
		                      ? crowding_on(crowding, link,
		                                    crowding->timetable->flows[flow].phase)
		                      : at_nics + 1;

		worst = MAX_OF(worst, here);
	}
	return worst;
}

void crowding_foresee(const struct crowding *crowding, float *slowdowns)
{
	const struct timetable *timetable = crowding->timetable;

	for (uint32_t i = 0; i < timetable->n_flows; i++) {
		float *shared = &slowdowns[timetable->flows[i].collective];

		slowdowns[i] = (float)slowdown_of(crowding, i);
		*shared = MAX_OF(*shared, slowdowns[i]);
	}
	for (uint32_t i = 0; i < timetable->n_flows; i++)
		slowdowns[i] = slowdowns[timetable->flows[i].collective];
}

static double phase_time(const struct timetable *timetable, const struct phase *phase,
                         const float *slowdowns)
{
	double worst = 0, sum = 0;

	for (uint32_t i = phase->first; i < phase->first + phase->count; i++) {
		worst = MAX_OF(worst, slowdowns[i]);
		sum += slowdowns[i];
	}
	/* A step waits for its slowest collective. Flows of no step wait for nothing. */
	return phase->duty * (timetable_has_step(timetable, phase) ? worst : sum / phase->count);
}

/* Phases that share a slice run side by side, so only the longer counts. */
double crowding_job_time(const struct timetable *timetable, const float *slowdowns, uint32_t job)
{
	double slices[SLICES] = {0}, total = 0;

	for (const struct phase *phase = timetable->phases;
	     phase < timetable->phases + timetable->n_phases; phase++) {
		if (phase->job != job)
			continue;

		double taken = phase_time(timetable, phase, slowdowns), active = 0;

		for (unsigned i = 0; i < SLICES; i++)
			active += phase->active[i];
		for (unsigned i = 0; i < SLICES; i++) {
			double part =
				taken * (active > 0 ? phase->active[i] / active : 1.0 / SLICES);

			slices[i] = MAX_OF(slices[i], part);
		}
	}
	for (unsigned i = 0; i < SLICES; i++)
		total += slices[i];
	return total;
}
