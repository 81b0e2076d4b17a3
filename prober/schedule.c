#include "prober/schedule.h"

#include <errno.h>

#define RETRIES_MAX 2
#define REPEATS_MAX 4
#define RETRY_SHARE 0.25 /* of the burst budget */
#define WATCH_LIFETIME_NS (600 * NS_PER_MS)
#define ATTEMPTS_PER_PROBE 4
/* The plan is still being learned while it keeps more of the trials than this. */
#define LEARNING_YIELD 0.05
#define GOLDEN_RATIO_32 0x9e3779b9U

/* One probe in this many is large. */
enum large_odds {
	LARGE_NEVER = 0,
	LARGE_OFTEN = 4,
	LARGE_SELDOM = 16,
};

int schedule_init(struct schedule *schedule, struct flows *flows, struct targets *targets,
                  uint64_t seed, uint64_t now_ns)
{
	const struct plane *plane = flows->plane;

	*schedule = (struct schedule){
		.topology = flows->topology,
		.plane = plane,
		.flows = flows,
		.targets = targets,
		.random = {seed},
		.steady = {.rate = plane->rate, .filled_ns = now_ns},
		.retrying = {.rate = (plane->max_rate - plane->rate) * RETRY_SHARE,
	                     .filled_ns = now_ns},
		.yield = 1,
	};
	schedule->explorer = explorer_new(flows->topology, plane, &schedule->random);
	return schedule->explorer ? 0 : -ENOMEM;
}

void schedule_fini(struct schedule *schedule)
{
	explorer_free(schedule->explorer);
}

static void push(struct resend_queue *queue, struct choice choice, const struct flow_key *key)
{
	if (queue->head - queue->tail == SCHEDULE_QUEUE_SIZE)
		queue->tail++;
	queue->entries[queue->head++ % SCHEDULE_QUEUE_SIZE] = (struct resend){choice, *key};
}

/* Newest first: when there are too many, fresh evidence is worth the most. */
static bool pop(struct schedule *schedule, struct resend_queue *queue, struct choice *choice)
{
	while (queue->head != queue->tail) {
		const struct resend *resend = &queue->entries[--queue->head % SCHEDULE_QUEUE_SIZE];

		if (flows_find(schedule->flows, resend->choice.flow, &resend->key)) {
			*choice = resend->choice;
			return true;
		}
	}
	return false;
}

/* Half of the large probes have the full MTU, and the rest any size. */
static struct probe_variant vary(struct schedule *schedule, enum large_odds large_odds)
{
	const struct plane *plane = schedule->plane;
	uint64_t bits = random_next(&schedule->random);
	struct probe_variant variant = {
		.dscp = plane->dscps[(bits & 0xffff) * plane->n_dscps >> 16],
		.pattern = (bits >> 16) % PROBE_PATTERNS};

	if (large_odds != LARGE_NEVER && (bits >> 24 & (large_odds - 1)) == 0) {
		uint32_t spare = plane->mtu - SMALL_PROBE_BYTES;

		variant.ip_bytes = plane->mtu - (bits >> 32 & 1 ? (bits >> 48) * spare >> 16 : 0);
	}
	return variant;
}

static bool choose_trial(struct schedule *schedule, struct choice *choice)
{
	struct flows *flows = schedule->flows;
	struct flow_key key;

	if (pop(schedule, &schedule->incomplete, choice))
		return true;
	choice->variant = vary(schedule, LARGE_SELDOM);
	/* Old trials have known paths, which locate a fault that hits only a few five-tuples. */
	if (flows->n_trials &&
	    random_below(&schedule->random, 8) <
	            (schedule->yield > LEARNING_YIELD || !plan_size(flows->plan) ? 1 : 4)) {
		choice->flow = flows->trials[random_below(&schedule->random, flows->n_trials)];
		return true;
	}
	if (!explorer_next(schedule->explorer, &key))
		return false;
	choice->flow = flows_try(flows, &key);
	return true;
}

static bool choose_steady(struct schedule *schedule, struct choice *choice)
{
	uint32_t explore_every = schedule->yield > LEARNING_YIELD ? 2 : 8;
	struct plan *plan = schedule->flows->plan;
	bool for_payload;

	if (++schedule->turn % explore_every == 0 || plan_size(plan) == 0)
		return choose_trial(schedule, choice);
	choice->flow = plan_next(plan, &for_payload);
	choice->variant = vary(schedule, for_payload ? LARGE_OFTEN : LARGE_NEVER);
	return true;
}

static bool choose_retry(struct schedule *schedule, struct choice *choice)
{
	return pop(schedule, &schedule->retries, choice);
}

/* Steps of the golden ratio visit each entry in proportion to its rate, without clumps. */
static const struct watch *next_watch(struct schedule *schedule)
{
	const struct watch *watch = schedule->watches;

	schedule->watch_phase += GOLDEN_RATIO_32;
	for (uint64_t point = schedule->watch_phase * schedule->watch_total >> 32;
	     point >= watch->rate; watch++)
		point -= watch->rate;
	return watch;
}

static uint32_t known_flow_through(struct schedule *schedule, uint32_t link, bool with_payload)
{
	const struct plan *plan = schedule->flows->plan;
	uint32_t choice = random_below(&schedule->random, UINT16_MAX);
	uint32_t flow = plan_flow_through(plan, link, with_payload, choice);

	if (flow != NONE)
		return flow;
	return plan_flow_through(plan, schedule->topology->links[link].bundle, with_payload,
	                         choice);
}

static uint16_t size_between(struct schedule *schedule, uint32_t low, uint32_t high)
{
	high = MIN_OF(high, schedule->plane->mtu);
	return high - random_below(&schedule->random, high - MIN_OF(low, high) + 1);
}

static bool pin_flow(struct schedule *schedule, uint32_t link, struct flow_key *key)
{
	return (random_below(&schedule->random, 3) &&
	        explorer_pin(schedule->explorer, link, key)) ||
	       explorer_pass_through(schedule->explorer, link, key) ||
	       explorer_pin(schedule->explorer, link, key);
}

/* Flows known to cross the link give the clearest evidence; bounces spare the hosts. */
static bool choose_watched(struct schedule *schedule, struct choice *choice)
{
	const struct watch *watch = next_watch(schedule);
	uint32_t link = watch->link;
	struct flow_key key;

	choice->burst = true;
	choice->variant = vary(schedule, LARGE_OFTEN);
	if (watch->max_bytes)
		choice->variant.ip_bytes =
			size_between(schedule, watch->min_bytes, watch->max_bytes);
	choice->flow = known_flow_through(schedule, link, watch->max_bytes);

	uint32_t roll = random_below(&schedule->random, 4);
	bool pin = choice->flow == NONE ? roll != 0 : roll == 0;

	if ((pin && pin_flow(schedule, link, &key)) ||
	    (choice->flow == NONE && explorer_aim(schedule->explorer, link, &key)))
		choice->flow = flows_try(schedule->flows, &key);
	return choice->flow != NONE;
}

typedef bool choose_fn(struct schedule *schedule, struct choice *choice);

static inline bool choose_within_caps(struct schedule *schedule, choose_fn *choose, uint64_t now_ns,
                                      struct choice *choice)
{
	for (unsigned attempt = 0; attempt < ATTEMPTS_PER_PROBE; attempt++) {
		*choice = (struct choice){0};
		if (!choose(schedule, choice))
			return false;
		if (targets_admit(schedule->targets, &schedule->flows->slots[choice->flow].key,
		                  now_ns))
			return true;
	}
	schedule->capped++;
	return false;
}

static inline unsigned take(struct schedule *schedule, struct pacer *pacer, choose_fn *choose,
                            uint64_t now_ns, struct choice *choices, unsigned max)
{
	unsigned due = pacer_due(pacer, now_ns);
	unsigned taken = 0;

	due = MIN_OF(due, max);
	for (unsigned i = 0; i < due; i++)
		taken += choose_within_caps(schedule, choose, now_ns, &choices[taken]);
	pacer_spend(pacer, due);
	return taken;
}

unsigned schedule_take(struct schedule *schedule, uint64_t now_ns, struct choice *choices,
                       unsigned max)
{
	unsigned taken = 0;

	if (schedule->retries.head != schedule->retries.tail)
		taken += take(schedule, &schedule->retrying, choose_retry, now_ns, choices, max);
	if (now_ns < schedule->watches_end_ns)
		taken += take(schedule, &schedule->watching, choose_watched, now_ns,
		              choices + taken, max - taken);
	return taken + take(schedule, &schedule->steady, choose_steady, now_ns, choices + taken,
	                    max - taken);
}

void schedule_retry(struct schedule *schedule, const struct outcome *lost)
{
	struct choice retry = {.flow = lost->flow,
	                       .variant = lost->variant,
	                       .retries = lost->retries + 1,
	                       .burst = true};

	if (retry.retries <= RETRIES_MAX)
		push(&schedule->retries, retry, &lost->key);
}

void schedule_note_trial(struct schedule *schedule, uint32_t flow, bool kept, bool partial)
{
	struct flow *trial = &schedule->flows->slots[flow];

	/* Averaged over roughly a second's trials. */
	schedule->yield += (kept - schedule->yield) / (64 + schedule->plane->rate / 8.0);
	if (partial && !kept && trial->repeats < REPEATS_MAX) {
		trial->repeats++;
		trial->has_path = false;
		push(&schedule->incomplete,
		     (struct choice){.flow = flow, .variant = vary(schedule, LARGE_NEVER)},
		     &trial->key);
	}
}

void schedule_watch(struct schedule *schedule, const struct watch *watches, uint32_t count,
                    uint64_t now_ns)
{
	const struct plane *plane = schedule->plane;
	double budget = (plane->max_rate - plane->rate) * (1 - RETRY_SHARE);

	schedule->n_watches = MIN_OF(count, WATCHES_MAX);
	schedule->watch_total = 0;
	for (uint32_t i = 0; i < schedule->n_watches; i++) {
		schedule->watches[i] = watches[i];
		schedule->watches[i].rate = MIN_OF(watches[i].rate, UINT32_MAX / WATCHES_MAX);
		schedule->watch_total += schedule->watches[i].rate;
	}
	schedule->watching.rate = MIN_OF((double)schedule->watch_total, budget);
	schedule->watches_end_ns = schedule->watch_total ? now_ns + WATCH_LIFETIME_NS : 0;
}
