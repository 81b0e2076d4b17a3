/*
 * A link's price grows exponentially with its crowd, so the cheapest way relieves the worst link
 * first. That alone sticks where each way out of one collision leads into another. So a flow in one
 * of the worst collisions may also trade it for one as bad, which sends it round the fabric until
 * it meets a free link, as an alternating path does in colouring a graph's edges.
 */
#include "localizer/advise/placer.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "common/base/random.h"

#define STEEPNESS 0.7
#define EXPONENT_MAX 200
#define SPREAD_PRICE 1e-4 /* for each flow, so that an empty link is preferred */
#define TROUBLE 0.01      /* more flows than at its NICs */
#define WORTH_A_MOVE 0.98
#define WORTH_A_TRADE 1.3
#define BOLD_TRADE_ONE_IN 4
#define WHOLE_PASSES 2         /* later ones look only near the worst links */
#define PATIENT_PRICES 6000000 /* links priced without a better plan */
#define PRICES_MAX 50000000

struct quote {
	double price;
	float crowd;
	uint32_t phase; /* for which these hold, plus one */
};

/* The cheapest ways between a leaf and the switches so many tiers above it. */
struct climb {
	struct rung {
		double price;
		uint32_t link;  /* the last one taken, in the direction of travel */
		uint32_t visit; /* which search and tier found it */
	} * rungs;              /* by switch */
	uint32_t *reached, *next;
	uint32_t count;
	bool descends;
};

struct placer {
	struct crowding *crowding;
	const struct timetable *timetable;
	const struct placing *placing;
	struct quote *joining, *staying; /* by link */
	struct standing {
		double goal, worst;
	} * standings;      /* by phase */
	uint32_t *moved_in; /* by flow: a pass, or 0 */
	struct way *best;
	struct climb up, down;
	struct random random;
	uint32_t visit, moves;
	uint64_t prices;
};

static const struct quote *quote(struct placer *placer, struct quote *table, uint32_t link,
                                 uint32_t phase)
{
	struct quote *entry = &table[link];

	placer->prices++;
	if (entry->phase == phase + 1)
		return entry;

	double crowd = table == placer->joining ? crowding_joining(placer->crowding, link, phase)
	                                        : crowding_on(placer->crowding, link, phase);
	double excess = STEEPNESS * (crowd - placer->standings[phase].goal);

	*entry = (struct quote){(excess > 0 ? expm1(MIN_OF(excess, EXPONENT_MAX)) : 0) +
	                                SPREAD_PRICE * crowd,
	                        (float)crowd, phase + 1};
	return entry;
}

static void outdate(struct placer *placer, const struct way *way)
{
	for (uint32_t i = 0; i < way->n_links; i++)
		placer->joining[way->links[i]].phase = placer->staying[way->links[i]].phase = 0;
}

struct burden {
	double price, crowd;
	uint32_t worst; /* a link */
};

static struct burden burden_of(struct placer *placer, uint32_t flow)
{
	const struct way *way = &placer->crowding->ways[flow];
	struct burden burden = {.worst = NONE};

	for (uint32_t i = 1; i + 1 < way->n_links; i++) {
		const struct quote *here = quote(placer, placer->staying, way->links[i],
		                                 placer->timetable->flows[flow].phase);

		burden.price += here->price;
		if (here->crowd > burden.crowd)
			burden = (struct burden){burden.price, here->crowd, way->links[i]};
	}
	return burden;
}

static void rise(struct placer *placer, struct climb *climb, uint32_t phase, uint32_t shunned)
{
	const struct ladder *ladder = placer->placing->ladder;
	const struct link *links = ladder->topology->links;
	uint32_t count = 0, *below = climb->reached;

	for (const uint32_t *node = below; node < below + climb->count; node++) {
		for (uint32_t i = ladder->first_uplink[*node]; i < ladder->first_uplink[*node + 1];
		     i++) {
			const struct link *uplink = &links[ladder->uplinks[i]];
			uint32_t link = climb->descends ? uplink->reverse : ladder->uplinks[i];
			struct rung *above = &climb->rungs[uplink->to];

			if (link == shunned || placer->placing->closed[link])
				continue;

			double price = climb->rungs[*node].price +
			               quote(placer, placer->joining, link, phase)->price;

			if (above->visit != placer->visit)
				climb->next[count++] = uplink->to;
			else if (price >= above->price)
				continue;
			*above = (struct rung){price, link, placer->visit};
		}
	}
	climb->reached = climb->next;
	climb->next = below;
	climb->count = count;
}

static void start_at(struct climb *climb, uint32_t leaf)
{
	climb->reached[0] = leaf;
	climb->count = 1;
	climb->rungs[leaf].price = 0;
}

/* The switch at the top of the cheapest way, or NONE. */
static uint32_t find_summit(struct placer *placer, double *price)
{
	uint32_t summit = NONE, count = placer->down.count;
	uint32_t at = count ? random_below(&placer->random, count) : 0;

	for (uint32_t i = 0; i < count; i++, at = at + 1 == count ? 0 : at + 1) {
		uint32_t node = placer->down.reached[at];
		double sum = placer->up.rungs[node].price + placer->down.rungs[node].price;

		if (placer->up.rungs[node].visit == placer->visit && sum < *price) {
			summit = node;
			*price = sum;
		}
	}
	return summit;
}

/* Replaces the way with one as long that avoids a link, if there is one under the price. */
static bool find_way(struct placer *placer, struct way *way, uint32_t phase, uint32_t shunned,
                     double price)
{
	const struct link *links = placer->placing->ladder->topology->links;
	uint32_t height = way->n_links / 2 - 1;

	start_at(&placer->up, links[way->links[0]].to);
	start_at(&placer->down, links[way->links[way->n_links - 1]].from);
	for (uint32_t tier = 0; tier < height; tier++) {
		placer->visit++;
		rise(placer, &placer->up, phase, shunned);
		rise(placer, &placer->down, phase, shunned);
	}

	uint32_t before = find_summit(placer, &price), after = before;

	for (uint32_t i = 0; i < height && before != NONE; i++) {
		way->links[height - i] = placer->up.rungs[before].link;
		way->links[height + 1 + i] = placer->down.rungs[after].link;
		before = links[way->links[height - i]].from;
		after = links[way->links[height + 1 + i]].to;
	}
	return before != NONE;
}

void placer_count(const struct placing *placing, const struct way *way, int change)
{
	for (uint32_t i = 1; i + 1 < way->n_links; i++)
		placing->pins[placing->ladder->topology->links[way->links[i]].from] += change;
}

bool placer_reserve(const struct placing *placing, const struct way *way)
{
	for (uint32_t i = 1; i + 1 < way->n_links; i++)
		if (placing->pins[placing->ladder->topology->links[way->links[i]].from] >=
		    placing->max_pins)
			return false;
	placer_count(placing, way, 1);
	return true;
}

static bool make_room(struct placer *placer, uint32_t flow, const struct way *to)
{
	const struct placing *placing = placer->placing;
	const struct way *from = &placer->crowding->ways[flow];
	bool has_pins = placer->moved_in[flow] || placing->liberties[flow] == FLOW_PINNED;

	if (!placer->moved_in[flow] && placer->moves == placing->max_moves)
		return false;
	placer_count(placing, from, -(int)has_pins);
	if (placer_reserve(placing, to))
		return true;
	placer_count(placing, from, has_pins);
	return false;
}

/* Now and then a trade may cost a whole further collision: a full fabric has no other way out. */
static double trade_limit(struct placer *placer, double price)
{
	return WORTH_A_TRADE *
	       (price + (random_below(&placer->random, BOLD_TRADE_ONE_IN) ? 0 : expm1(STEEPNESS)));
}

static bool is_barred(const struct placer *placer, uint32_t flow, const struct way *way)
{
	const struct trail *trail = placer->placing->barred[flow];

	return trail && trail_has(trail, way) &&
	       !way_equal(way, &placer->timetable->flows[flow].way);
}

static bool try_flow(struct placer *placer, uint32_t flow, uint32_t pass)
{
	uint32_t phase = placer->timetable->flows[flow].phase;
	const struct standing *standing = &placer->standings[phase];
	struct burden burden = burden_of(placer, flow);
	bool trades = pass > WHOLE_PASSES && burden.crowd > standing->worst - 0.5;
	struct way from = placer->crowding->ways[flow], to = from;

	if (burden.crowd < standing->goal + TROUBLE ||
	    (pass > WHOLE_PASSES && burden.crowd < standing->worst - 1.5))
		return false;
	crowding_lift(placer->crowding, flow);
	outdate(placer, &from);

	bool moves = find_way(placer, &to, phase, burden.worst,
	                      trades ? trade_limit(placer, burden.price)
	                             : burden.price * WORTH_A_MOVE) &&
	             !is_barred(placer, flow, &to) && make_room(placer, flow, &to);

	crowding_put(placer->crowding, flow, moves ? &to : &from);
	outdate(placer, moves ? &to : &from);
	if (moves) {
		placer->moves += !placer->moved_in[flow];
		placer->moved_in[flow] = pass;
	}
	return moves;
}

static bool is_free(const struct placer *placer, uint32_t flow)
{
	return placer->placing->liberties[flow] != FLOW_FIXED;
}

/* Finds each phase's worst link. Returns about the share of their time that collisions cost. */
static double take_stock(struct placer *placer)
{
	double cost = 0;

	for (uint32_t id = 0; id < placer->timetable->n_phases; id++) {
		const struct phase *phase = &placer->timetable->phases[id];
		struct standing *standing = &placer->standings[id];
		double prices = 0;

		standing->worst = 0;
		for (uint32_t flow = phase->first; flow < phase->first + phase->count; flow++) {
			if (!is_free(placer, flow))
				continue;

			struct burden burden = burden_of(placer, flow);

			standing->worst = MAX_OF(standing->worst, burden.crowd);
			prices += burden.crowd > standing->goal + TROUBLE ? burden.price : 0;
		}
		cost += phase->duty * log1p(prices) / STEEPNESS;
	}
	return cost;
}

static void set_goals(struct placer *placer)
{
	for (uint32_t flow = 0; flow < placer->timetable->n_flows; flow++) {
		double *goal = &placer->standings[placer->timetable->flows[flow].phase].goal;

		*goal = fmax(*goal, crowding_at_nics(placer->crowding, flow));
	}
}

static void return_to_best(struct placer *placer)
{
	struct crowding *crowding = placer->crowding;

	for (uint32_t flow = 0; flow < placer->timetable->n_flows; flow++) {
		if (!placer->moved_in[flow])
			continue;
		placer_count(placer->placing, &crowding->ways[flow], -1);
		crowding_lift(crowding, flow);
		crowding_put(crowding, flow, &placer->best[flow]);
		if (placer->placing->liberties[flow] == FLOW_PINNED ||
		    !way_equal(&placer->best[flow], &placer->timetable->flows[flow].way))
			placer_count(placer->placing, &placer->best[flow], 1);
	}
}

static void search(struct placer *placer)
{
	uint32_t n_flows = placer->timetable->n_flows, moved_pass = WHOLE_PASSES;
	double best_cost = take_stock(placer);
	uint64_t best_prices = placer->prices;

	memcpy(placer->best, placer->crowding->ways, n_flows * sizeof(*placer->best));
	for (uint32_t pass = 1; best_cost > 0 && pass <= moved_pass + 2 &&
	                        placer->prices < MIN_OF(best_prices + PATIENT_PRICES, PRICES_MAX);
	     pass++) {
		/* A flow rests after a move, so that the one it met has to give way. */
		for (uint32_t flow = 0; flow < n_flows; flow++)
			if (is_free(placer, flow) &&
			    (pass <= WHOLE_PASSES || placer->moved_in[flow] + 1 < pass) &&
			    try_flow(placer, flow, pass))
				moved_pass = MAX_OF(moved_pass, pass);

		double cost = take_stock(placer);

		if (cost < best_cost * (1 - 1e-3)) {
			best_cost = cost;
			best_prices = placer->prices;
			memcpy(placer->best, placer->crowding->ways,
			       n_flows * sizeof(*placer->best));
		}
	}
	return_to_best(placer);
}

static bool climb_init(struct climb *climb, uint32_t n_switches)
{
	climb->rungs = calloc(n_switches + 1, sizeof(*climb->rungs));
	climb->reached = calloc(n_switches + 1, sizeof(uint32_t));
	climb->next = calloc(n_switches + 1, sizeof(uint32_t));
	return climb->rungs && climb->reached && climb->next;
}

static void climb_fini(struct climb *climb)
{
	free(climb->rungs);
	free(climb->reached);
	free(climb->next);
}

int placer_run(struct crowding *crowding, const struct placing *placing)
{
	const struct topology *topology = placing->ladder->topology;
	const struct timetable *timetable = crowding->timetable;
	struct placer placer = {.crowding = crowding,
	                        .timetable = timetable,
	                        .placing = placing,
	                        .joining = calloc(topology->n_links + 1, sizeof(struct quote)),
	                        .staying = calloc(topology->n_links + 1, sizeof(struct quote)),
	                        .standings =
	                                calloc(timetable->n_phases + 1, sizeof(struct standing)),
	                        .moved_in = calloc(timetable->n_flows + 1, sizeof(uint32_t)),
	                        .best = calloc(timetable->n_flows + 1, sizeof(struct way)),
	                        .down.descends = true,
	                        .random = {placing->seed}};
	bool fits = climb_init(&placer.up, topology->n_switches) &&
	            climb_init(&placer.down, topology->n_switches) && placer.joining &&
	            placer.staying && placer.standings && placer.moved_in && placer.best;

	if (fits) {
		set_goals(&placer);
		search(&placer);
	}
	climb_fini(&placer.up);
	climb_fini(&placer.down);
	free(placer.joining);
	free(placer.staying);
	free(placer.standings);
	free(placer.moved_in);
	free(placer.best);
	return fits ? 0 : -ENOMEM;
}
