#include "localizer/locate/storms.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#define STALL_MIN_NS (900 * NS_PER_MS)
#define DEADLOCKED_SHARE 0.95
#define DEADLOCKED_LINKS_MAX 256
#define CHAIN_LINKS_MAX SUSPECTS_MAX

int storms_init(struct storms *storms, const struct signs *signs, uint64_t clear_after_ns)
{
	const struct topology *topology = signs->topology;

	storms->signs = signs;
	storms->clear_after_ns = clear_after_ns;
	storms->review = 1;
	storms->links = calloc(topology->n_links + 1, sizeof(*storms->links));
	storms->nodes = calloc(topology->n_nodes + 1, sizeof(*storms->nodes));
	storms->queue = calloc(topology->n_nodes + 1, sizeof(*storms->queue));
	return storms->links && storms->nodes && storms->queue ? 0 : -ENOMEM;
}

void storms_fini(struct storms *storms)
{
	free(storms->links);
	free(storms->nodes);
	free(storms->queue);
}

const struct storm *storms_holding(const struct storms *storms, uint32_t link)
{
	const struct storm_link *mark = &storms->links[link];

	return mark->review == storms->review ? &storms->list[mark->storm] : NULL;
}

static double paused_share(const struct storms *storms, uint32_t link)
{
	return sign_value(&storms->signs->links[link], SIGN_PAUSED, storms->now_ns);
}

static bool is_stalled(const struct storms *storms, uint32_t link)
{
	const struct spell *spell = &storms->signs->links[link].stalled;

	return paused_share(storms, link) >= STALLED_SHARE &&
	       stamp_ns(spell->until - spell->from) >= STALL_MIN_NS;
}

static bool claim(struct storms *storms, const struct storm *storm, uint32_t link)
{
	if (storms_holding(storms, link) || !(paused_share(storms, link) >= PAUSED_SHARE))
		return false;
	storms->links[link] = (struct storm_link){storms->review, storm - storms->list};
	return true;
}

static void enqueue_sender(struct storms *storms, uint32_t link, uint32_t *count)
{
	const struct topology *topology = storms->signs->topology;
	uint32_t node = topology->links[link].from;

	if (!topology_is_switch(topology, node) || storms->nodes[node].spread == storms->review)
		return;
	storms->nodes[node].spread = storms->review;
	storms->queue[(*count)++] = node;
}

/* Marks the paused links upstream of the storm's ends. */
static void spread(struct storms *storms, struct storm *storm)
{
	const struct topology *topology = storms->signs->topology;
	uint32_t count = 0, victims = 0;

	for (uint32_t i = 0; i < storm->n_ends; i++) {
		claim(storms, storm, storm->ends[i]);
		enqueue_sender(storms, storm->ends[i], &count);
	}
	for (uint32_t next = 0; next < count; next++) {
		const struct node *node = &topology->nodes[storms->queue[next]];

		for (uint32_t out = node->first_link; out < node->first_link + node->n_links;
		     out++) {
			if (!claim(storms, storm, topology->links[out].reverse))
				continue;
			victims++;
			enqueue_sender(storms, topology->links[out].reverse, &count);
		}
	}
	storm->victims = MAX_OF(storm->victims, victims);
}

/* A search downstream from one stalled link. */
struct trace {
	struct storms *storms;
	uint64_t since_ns;  /* the link has been stalled since */
	uint64_t latest_ns; /* its latest reading began */
	uint32_t chain[CHAIN_LINKS_MAX];
	bool undecided;
	struct storm found; /* no ends until something is */
};

static bool was_held(const struct trace *trace, uint32_t link)
{
	const struct link_signs *signs = &trace->storms->signs->links[link];

	/* Its latest reading stands until the next, which may be late or lost. */
	return stamp_ns(signs->held) > trace->latest_ns ||
	       (signs->held == signs->read[SIGN_PAUSED] &&
	        sign_is_live(signs, SIGN_PAUSED, trace->storms->now_ns));
}

/* A storm's first reading covers only its start, and so looks like mild pauses. */
static bool has_just_begun(const struct link_signs *link, uint64_t now_ns)
{
	const struct spell *spell = signs_pause_spell(link);

	return sign_stands_out(link, SIGN_PAUSED, now_ns) &&
	       stamp_ns(spell->until - spell->from) <= sign_span_ns(link, SIGN_PAUSED) * 3 / 2;
}

/* Ports report at different moments, so one that seems free may just not have told yet. */
static bool awaits_readings(const struct trace *trace, const struct node *node)
{
	uint64_t now_ns = trace->storms->now_ns;

	for (uint32_t id = node->first_link; id < node->first_link + node->n_links; id++) {
		const struct link_signs *link = &trace->storms->signs->links[id];

		if (sign_is_awaited(link, SIGN_PAUSED,
		                    trace->since_ns + sign_span_ns(link, SIGN_PAUSED) / 2,
		                    now_ns) ||
		    (!was_held(trace, id) && has_just_begun(link, now_ns) &&
		     stamp_ns(signs_pause_spell(link)->from) < trace->since_ns))
			return true;
	}
	return false;
}

/* Its neighbours can speak for a switch's other links, but no NIC does. */
static bool is_unknown(const struct storms *storms, const struct node *node)
{
	const struct link *links = storms->signs->topology->links;
	uint32_t total[2] = {0}, known[2] = {0};

	for (uint32_t link = node->first_link; link < node->first_link + node->n_links; link++) {
		total[links[link].nic != NONE]++;
		known[links[link].nic != NONE] += !isnan(paused_share(storms, link));
	}
	return 2 * known[0] < total[0] || 2 * known[1] < total[1];
}

static bool closes_cycle(struct trace *trace, unsigned length)
{
	const struct link *links = trace->storms->signs->topology->links;
	unsigned first = 0;

	while (first < length &&
	       links[trace->chain[first]].from != links[trace->chain[length - 1]].to)
		first++;
	if (first < length && trace->found.n_ends == 0) {
		trace->found.deadlock = true;
		for (unsigned i = first; i < length; i++)
			trace->found.ends[trace->found.n_ends++] = trace->chain[i];
	}
	return first < length;
}

static bool ends_at(struct trace *trace, uint32_t link, bool trail_lost)
{
	trace->found = (struct storm){.ends = {link}, .n_ends = 1, .trail_lost = trail_lost};
	return true;
}

/* Returns true at an origin. A cycle counts only if no chain leads out of it to one. */
// NOLINTNEXTLINE(misc-no-recursion): at most CHAIN_LINKS_MAX deep
static bool follow(struct trace *trace, uint32_t link, unsigned length)
{
	struct storms *storms = trace->storms;
	const struct topology *topology = storms->signs->topology;
	uint32_t to = topology->links[link].to;
	const struct node *node = &topology->nodes[to];
	bool held = false;

	trace->chain[length++] = link;
	if (!topology_is_switch(topology, to))
		return ends_at(trace, link, false);
	if (closes_cycle(trace, length) || storms->nodes[to].traced == storms->review)
		return false;
	storms->nodes[to].traced = storms->review;
	/* The stalled links go first, so that the first cycle found is one of theirs. */
	for (uint32_t i = 0; i < 2 * node->n_links; i++) {
		uint32_t out = node->first_link + (i < node->n_links ? i : i - node->n_links);

		if (!was_held(trace, out) || is_stalled(storms, out) != (i < node->n_links))
			continue;
		held = true;
		if (length < CHAIN_LINKS_MAX && follow(trace, out, length))
			return true;
	}
	if (awaits_readings(trace, node)) {
		trace->undecided = true;
		return false;
	}
	return !held && ends_at(trace, link, is_unknown(storms, node));
}

static bool trace_from(struct storms *storms, uint32_t link, struct storm *found)
{
	const struct link_signs *signs = &storms->signs->links[link];
	struct trace trace = {.storms = storms,
	                      .since_ns = stamp_ns(signs->stalled.from),
	                      .latest_ns = elapsed_ns(stamp_ns(signs->read[SIGN_PAUSED]),
	                                              sign_span_ns(signs, SIGN_PAUSED))};

	if (!follow(&trace, link, 0) && trace.undecided)
		return false;
	*found = trace.found;
	found->open = true;
	found->since_ns = trace.since_ns;
	found->held_ns = storms->now_ns;
	for (uint32_t i = 0; i < found->n_ends; i++)
		if (!is_stalled(storms, found->ends[i]) || storms_holding(storms, found->ends[i]))
			return false;
	return found->n_ends > 0;
}

static bool has_origin_of(const struct link *links, const struct storm *storm,
                          const struct storm *found)
{
	return !storm->deadlock && !found->deadlock &&
	       links[storm->ends[0]].to == links[found->ends[0]].to;
}

/* Whether a storm that was followed only as far as a silent switch is the one found beyond it. */
static bool is_continued_by(const struct storms *storms, const struct storm *storm,
                            const struct storm *found)
{
	const struct link *links = storms->signs->topology->links;

	return storm->trail_lost && links[storm->ends[0]].to == links[found->ends[0]].from;
}

static struct storm *file(struct storms *storms, const struct storm *found)
{
	struct storm *vacant = NULL;

	for (struct storm *storm = storms->list; storm < storms->list + STORMS_MAX; storm++) {
		if (!storm->open) {
			vacant = vacant ? vacant : storm;
		} else if (has_origin_of(storms->signs->topology->links, storm, found)) {
			if (storm->n_ends < SUSPECTS_MAX)
				storm->ends[storm->n_ends++] = found->ends[0];
			claim(storms, storm, found->ends[0]);
			return storm;
		} else if (is_continued_by(storms, storm, found)) {
			vacant = storm;
			break;
		}
	}
	if (vacant)
		*vacant = *found;
	return vacant;
}

static bool joins_others(const struct link *links, const uint32_t *list, uint32_t count,
                         uint32_t link)
{
	bool fed = false, held = false;

	for (uint32_t i = 0; i < count; i++) {
		fed |= links[list[i]].to == links[link].from;
		held |= links[list[i]].from == links[link].to;
	}
	return fed && held;
}

/*
 * Counters do not say which queue waits for which, so where victims close further cycles, any of
 * them may be the deadlock. Its ends become the stopped links that remain when loose ones are cut.
 */
static void gather_cycles(const struct storms *storms, struct storm *storm)
{
	const struct signs *signs = storms->signs;
	const struct link *links = signs->topology->links;
	uint32_t list[DEADLOCKED_LINKS_MAX], count = 0, before;

	for (const uint32_t *link = signs->noted;
	     link < signs->noted + signs->n_noted && count < DEADLOCKED_LINKS_MAX; link++)
		if (links[*link].nic == NONE && storms_holding(storms, *link) &&
		    storms->links[*link].storm == storm - storms->list &&
		    paused_share(storms, *link) >= DEADLOCKED_SHARE)
			list[count++] = *link;
	do {
		before = count;
		for (uint32_t i = count; i-- > 0;)
			if (!joins_others(links, list, count, list[i]))
				list[i] = list[--count];
	} while (count < before);
	if (count == 0 || count > SUSPECTS_MAX)
		return;
	/* In the order of travel, as far as there is one. */
	for (uint32_t n = 0; n < count; n++) {
		uint32_t next = n;

		for (uint32_t i = n; n && i < count; i++)
			if (links[list[i]].from == links[storm->ends[n - 1]].to)
				next = i;
		storm->ends[n] = list[next];
		list[next] = list[n];
	}
	storm->n_ends = count;
}

/* One stalled end keeps a storm going, and one free link breaks a deadlock. */
static void close_if_over(const struct storms *storms, struct storm *storm)
{
	uint32_t held = 0, free = 0;

	for (uint32_t i = 0; i < storm->n_ends; i++) {
		held += paused_share(storms, storm->ends[i]) >= HELD_SHARE;
		free += paused_share(storms, storm->ends[i]) < HELD_SHARE;
	}
	if (held && !(storm->deadlock && free))
		storm->held_ns = storms->now_ns;
	storm->lapsed = !held && !free;
	storm->open = storms->now_ns <
	              storm->held_ns + (storm->lapsed ? SIGNS_LAPSE_NS : storms->clear_after_ns);
}

void storms_review(struct storms *storms, uint64_t now_ns)
{
	const struct signs *signs = storms->signs;
	struct storm found, *storm;

	storms->now_ns = now_ns;
	storms->review++;
	for (storm = storms->list; storm < storms->list + STORMS_MAX; storm++)
		if (storm->open)
			spread(storms, storm);
	for (const uint32_t *link = signs->noted; link < signs->noted + signs->n_noted; link++)
		if (is_stalled(storms, *link) && !signs_are_starting(signs, now_ns) &&
		    !storms_holding(storms, *link) && trace_from(storms, *link, &found) &&
		    (storm = file(storms, &found)))
			spread(storms, storm);
	for (storm = storms->list; storm < storms->list + STORMS_MAX; storm++) {
		if (storm->open && storm->deadlock)
			gather_cycles(storms, storm);
		if (storm->open)
			close_if_over(storms, storm);
	}
}

void storm_suspects(const struct topology *topology, const struct storm *storm,
                    struct suspects *suspects)
{
	uint32_t origin = topology->links[storm->ends[0]].to;
	bool is_switch = topology_is_switch(topology, origin);
	/* A NIC that its switch pauses is no origin, and its link has no other name. */
	bool whole =
		is_switch ? storm->trail_lost || storm->n_ends > 1 ||
				    topology->links[storm->ends[0]].nic != NONE
			  : storm->n_ends > 1 && storm->n_ends == topology->nodes[origin].n_links;

	suspects->count = 0;
	if (whole && !storm->deadlock) {
		suspects_add(
			suspects,
			(struct component){is_switch ? COMPONENT_SWITCH : COMPONENT_HOST, origin});
		return;
	}
	for (uint32_t i = 0; i < storm->n_ends; i++)
		suspects_add(suspects, suspect_of_link(topology, storm->ends[i]));
}

/* What holds a switch up: a full queue that nothing pauses, or else its most paused link. */
static uint32_t worst_exit(const struct signs *signs, uint32_t link, uint64_t now_ns)
{
	const struct link *arrival = &signs->topology->links[link];
	const struct node *node = &signs->topology->nodes[arrival->to];
	uint32_t worst = NONE;
	double most = 0;

	for (uint32_t out = node->first_link; out < node->first_link + node->n_links; out++) {
		double weight = fmax(sign_value(&signs->links[out], SIGN_PAUSED, now_ns), 0);

		if (weight < PAUSED_SHARE)
			weight = signs_show_crowding(signs, out, now_ns)
			                 ? 1 + fmax(sign_value(&signs->links[out], SIGN_LOAD,
			                                       now_ns),
			                            0)
			                 : 0;
		if (weight > most && out != arrival->reverse) {
			most = weight;
			worst = out;
		}
	}
	return worst;
}

uint32_t storms_bottleneck(const struct storms *storms, uint32_t link, uint64_t since_ns,
                           uint64_t now_ns)
{
	const struct signs *signs = storms->signs;

	if (signs_are_starting(signs, now_ns))
		return NONE;
	for (unsigned length = 0; length < CHAIN_LINKS_MAX; length++) {
		const struct link_signs *at = &signs->links[link];

		if (sign_is_awaited(at, SIGN_PAUSED, since_ns, now_ns))
			return NONE;
		if (!sign_stands_out(at, SIGN_PAUSED, now_ns))
			return signs_show_congestion(signs, link, now_ns) ? link : NONE;
		if (has_just_begun(at, now_ns) ||
		    sign_value(at, SIGN_PAUSED, now_ns) >= STALLED_SHARE)
			return NONE;

		uint32_t next = topology_is_switch(signs->topology, signs->topology->links[link].to)
		                        ? worst_exit(signs, link, now_ns)
		                        : NONE;

		/* A few pauses with no full queue behind them are what healthy links show. */
		if (next == NONE)
			return sign_value(at, SIGN_PAUSED, now_ns) >= HARMED_SHARE ? link : NONE;
		link = next;
	}
	return NONE;
}
