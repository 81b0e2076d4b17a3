#include "prober/schedule.h"

#include <errno.h>

#define TRIALS_IN_A_ROW_MAX 8

#define REPEATS_MAX 4
#define RETRY_SHARE 0.25 /* of the burst budget */
#define WATCH_LIFETIME_NS (600 * NS_PER_MS)
#define ATTEMPTS_PER_PROBE 4
/* The plan is still being learned while it keeps more of the trials than this. */
#define LEARNING_YIELD 0.05

/* One probe in this many is large. */
enum large_odds {
	LARGE_NEVER = 0,
	LARGE_OFTEN = 4,
	LARGE_SELDOM = 16,
};

/* Half of the large probes have the full MTU, and the rest any size. */
static inline struct probe_variant vary(struct schedule *schedule, enum large_odds large_odds)
{
	const struct plane *plane = schedule->plane;
	uint64_t bits = random_next(&schedule->random);
	struct probe_variant variant = {
		.dscp = plane->dscps[(bits & 0xffff) * plane->n_dscps >> 16],
		.pattern = (bits >> 16) % PROBE_PATTERNS};

	if (large_odds != LARGE_NEVER && (bits >> 24 & (large_odds - 1)) == 0) {
		uint32_t spare = plane->mtu - small_probe_bytes(plane->ipv6);

		variant.ip_bytes = plane->mtu - (bits >> 32 & 1 ? (bits >> 48) * spare >> 16 : 0);
	}
	return variant;
}

static void renew_card(struct schedule *schedule, bool for_payload, unsigned card)
{
	schedule->decks[for_payload][card] =
		vary(schedule, for_payload ? LARGE_OFTEN : LARGE_NEVER);
}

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
	schedule->explorer = explorer_new(flows->topology, plane, flows->share, &schedule->random);
	if (!schedule->explorer || duty_init(&schedule->duty, flows->topology, plane))
		return -ENOMEM;
	for (unsigned i = 0; i < 2 * SCHEDULE_DECK_SIZE; i++)
		renew_card(schedule, i % 2, i / 2);
	return 0;
}

void schedule_fini(struct schedule *schedule)
{
	duty_fini(&schedule->duty);
	explorer_free(schedule->explorer);
}

static bool choose_flow(const struct schedule *schedule, uint32_t slot, struct choice *choice)
{
	const struct flow *flow = flows_at(schedule->flows, slot);

	choice->course = flow->course;
	choice->wants_path = !flow->has_path;
	return true;
}

/* Newest first: when there are too many, fresh evidence is worth the most. */
static bool pop(struct schedule *schedule, struct resend_queue *queue, struct choice *choice)
{
	if (queue->head - queue->tail > SCHEDULE_QUEUE_SIZE)
		queue->tail = queue->head - SCHEDULE_QUEUE_SIZE;
	while (queue->head != queue->tail) {
		const struct resend *resend = &queue->entries[--queue->head % SCHEDULE_QUEUE_SIZE];

		if (flows_find(schedule->flows, resend->flow, &resend->key)) {
			choice->variant = resend->variant;
			choice->retries = resend->retries;
			return choose_flow(schedule, resend->flow, choice);
		}
	}
	return false;
}

/* Neighbours among the trials have nothing in common but their place in memory. */
static uint32_t next_revisit(struct schedule *schedule)
{
	const struct flows *flows = schedule->flows;

	if (schedule->n_revisits == 0) {
		schedule->revisit = random_below(&schedule->random, flows->n_trials);
		schedule->n_revisits = MIN_OF(flows->n_trials - schedule->revisit, SCHEDULE_DRAW);
		flows_prefetch_trials(flows, schedule->revisit, SCHEDULE_DRAW);
	}
	schedule->n_revisits--;
	return flows->trials[schedule->revisit++];
}

static bool draw_novelties(struct schedule *schedule)
{
	struct flow_key *keys = schedule->novelties;
	unsigned count = 0;

	while (count < SCHEDULE_DRAW && explorer_next(schedule->explorer, &keys[count]))
		count++;
	for (unsigned i = 0; i < count; i++)
		if (keys[i].nic != NONE)
			__builtin_prefetch(&schedule->topology->nics[keys[i].nic].address);
	flows_prefetch_trials(schedule->flows, schedule->flows->next_trial, count);
	schedule->n_novelties = count;
	return count;
}

static bool choose_trial(struct schedule *schedule, struct choice *choice)
{
	struct flows *flows = schedule->flows;

	if (pop(schedule, &schedule->incomplete, choice))
		return true;
	choice->variant = vary(schedule, LARGE_SELDOM);
	/* Old trials have known paths, which locate a fault that hits only a few five-tuples. */
	if (flows->n_trials &&
	    schedule->trial_turn++ % 8 <
	            (schedule->yield > LEARNING_YIELD || !plan_size(flows->plan) ? 1 : 4))
		return choose_flow(schedule, next_revisit(schedule), choice);
	return (schedule->n_novelties || draw_novelties(schedule)) &&
	       choose_flow(schedule,
	                   flows_try(flows, &schedule->novelties[--schedule->n_novelties]), choice);
}

static bool choose_retry(struct schedule *schedule, struct choice *choice)
{
	return pop(schedule, &schedule->retries, choice);
}

const struct watch *schedule_next_watch(const struct watch *watches, uint32_t *phase,
                                        uint32_t total)
{
	for (uint32_t point = schedule_next_point(phase, total); point >= watches->rate; watches++)
		point -= watches->rate;
	return watches;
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
	uint32_t roll = random_below(&schedule->random, 4);

	return (roll == 0 && explorer_cross(schedule->explorer, link, key)) ||
	       (roll != 1 && explorer_pin(schedule->explorer, link, key)) ||
	       explorer_pass_through(schedule->explorer, link, key) ||
	       explorer_pin(schedule->explorer, link, key);
}

/* Flows known to cross the link give the clearest evidence; bounces spare the hosts. */
static bool choose_watched(struct schedule *schedule, struct choice *choice)
{
	const struct watch *watch = schedule_next_watch(schedule->watches, &schedule->watch_phase,
	                                                schedule->watch_total);
	uint32_t link = watch->link;
	struct flow_key key;

	choice->variant = vary(schedule, LARGE_OFTEN);
	if (watch->max_bytes)
		choice->variant.ip_bytes =
			size_between(schedule, watch->min_bytes, watch->max_bytes);

	uint32_t flow = known_flow_through(schedule, link,
	                                   choice->variant.ip_bytes >
	                                           small_probe_bytes(schedule->plane->ipv6));
	uint32_t roll = random_below(&schedule->random, 4);
	bool anew = flow == NONE || (watch->explores ? roll != 0 : roll == 0);
	bool pin = watch->explores ? roll == 0 : flow != NONE || roll != 0;

	if (anew && ((pin && pin_flow(schedule, link, &key)) ||
	             explorer_aim(schedule->explorer, link, &key)))
		flow = flows_try(schedule->flows, &key);
	return flow != NONE && choose_flow(schedule, flow, choice);
}

bool schedule_choose_through(struct schedule *schedule, uint32_t link, struct choice *choice)
{
	struct flow_key key;

	*choice = (struct choice){.variant = vary(schedule, LARGE_SELDOM)};

	uint32_t flow = known_flow_through(schedule, link,
	                                   choice->variant.ip_bytes >
	                                           small_probe_bytes(schedule->plane->ipv6));

	if (flow == NONE &&
	    ((random_below(&schedule->random, 2) && pin_flow(schedule, link, &key)) ||
	     explorer_aim(schedule->explorer, link, &key)))
		flow = flows_try(schedule->flows, &key);
	return flow != NONE && choose_flow(schedule, flow, choice);
}

typedef bool choose_fn(struct schedule *schedule, struct choice *choice);

static inline bool choose_within_caps(struct schedule *schedule, choose_fn *choose, uint64_t now_ns,
                                      struct choice *choice)
{
	for (unsigned attempt = 0; attempt < ATTEMPTS_PER_PROBE; attempt++) {
		*choice = (struct choice){0};
		if (!choose(schedule, choice))
			return false;
		if (targets_admit(schedule->targets, &choice->course.key, now_ns))
			return true;
	}
	schedule->capped++;
	return false;
}

static inline unsigned take_burst(struct schedule *schedule, struct pacer *pacer, choose_fn *choose,
                                  uint64_t now_ns, struct choice *choices, unsigned max)
{
	unsigned due = pacer_due(pacer, now_ns);
	unsigned taken = 0;

	due = MIN_OF(due, max);
	for (unsigned i = 0; i < due; i++)
		taken += choose_within_caps(schedule, choose, now_ns, &choices[taken]);
	pacer_spend(pacer, due);
	schedule->burst += taken;
	return taken;
}

/* The hot loop. Its copy of the targets stays in registers. */
static unsigned admit_planned(struct schedule *schedule, struct stretch stretch, uint64_t now_ns,
                              struct choice *restrict choices)
{
	const struct targets targets = *schedule->targets;
	unsigned first_card =
		random_below(&schedule->random, SCHEDULE_DECK_SIZE - stretch.count + 1);
	const struct probe_variant *variant = &schedule->decks[stretch.for_payload][first_card];
	struct choice *choice = choices;

	for (const struct course *course = stretch.courses;
	     course < stretch.courses + stretch.count; course++, variant++) {
		__builtin_prefetch(course + PLAN_LOOKAHEAD);
		if (!targets_admit(&targets, &course->key, now_ns))
			continue;
		memcpy(&choice->course, course, sizeof(*course));
		memcpy(&choice->variant, variant, sizeof(*variant));
		choice->retries = 0;
		choice++->wants_path = false;
	}
	renew_card(schedule, stretch.for_payload, first_card);
	return choice - choices;
}

static unsigned admit_trial(struct schedule *schedule, uint64_t now_ns, struct choice *choice)
{
	*choice = (struct choice){0};
	return choose_trial(schedule, choice) &&
	       targets_admit(schedule->targets, &choice->course.key, now_ns);
}

/* Gives count flows their turn: those of the plan, and a trial for every few. */
static unsigned take_turns(struct schedule *schedule, uint64_t now_ns, struct choice *choices,
                           unsigned count)
{
	uint32_t per_trial = schedule->yield > LEARNING_YIELD ? 1 : 7;
	struct plan *plan = schedule->flows->plan;
	unsigned taken = 0;

	while (count) {
		struct stretch next = plan_peek(plan);

		if (next.count == 0 || schedule->planned_run >= per_trial) {
			taken += admit_trial(schedule, now_ns, &choices[taken]);
			schedule->planned_run -= MIN_OF(schedule->planned_run, per_trial);
			count--;
			continue;
		}

		uint32_t most = MIN_OF(count, per_trial * TRIALS_IN_A_ROW_MAX), passed;

		if (duty_is_partial(&schedule->duty))
			passed = duty_pick(&schedule->duty, &next, most, &schedule->random);
		else
			passed = next.count = MIN_OF(next.count, most);
		if (next.count)
			taken += admit_planned(schedule, next, now_ns, &choices[taken]);
		plan_advance(plan, passed);
		schedule->planned_run += next.count;
		count -= next.count;
	}
	return taken;
}

/* The turn of a flow whose target has had its share goes to the next, a few times over. */
static unsigned take_steady(struct schedule *schedule, uint64_t now_ns, struct choice *choices,
                            unsigned max)
{
	unsigned due = pacer_due(&schedule->steady, now_ns);
	unsigned taken = 0;

	due = MIN_OF(due, max);
	for (unsigned attempt = 0; attempt < ATTEMPTS_PER_PROBE && taken < due; attempt++)
		taken += take_turns(schedule, now_ns, choices + taken, due - taken);
	pacer_spend(&schedule->steady, due);
	schedule->capped += due - taken;
	return taken;
}

unsigned schedule_take(struct schedule *schedule, uint64_t now_ns, struct choice *choices,
                       unsigned max)
{
	unsigned taken = 0;

	if (schedule->retries.head != schedule->retries.tail)
		taken += take_burst(schedule, &schedule->retrying, choose_retry, now_ns, choices,
		                    max);
	if (now_ns < schedule->watches_end_ns)
		taken += take_burst(schedule, &schedule->watching, choose_watched, now_ns,
		                    choices + taken, max - taken);
	return taken + take_steady(schedule, now_ns, choices + taken, max - taken);
}

void schedule_note_trial(struct schedule *schedule, uint32_t flow, bool kept, bool partial)
{
	struct flow *trial = flows_at(schedule->flows, flow);

	/* Averaged over roughly a second's trials. */
	schedule->yield += (kept - schedule->yield) / (64 + schedule->plane->rate / 8.0);
	if (partial && !kept && trial->repeats < REPEATS_MAX) {
		trial->repeats++;
		trial->has_path = false;
		*resend_push(&schedule->incomplete) =
			(struct resend){.flow = flow,
		                        .key = trial->course.key,
		                        .variant = vary(schedule, LARGE_NEVER)};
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
	schedule->watching.rate =
		MIN_OF((double)schedule->watch_total / schedule->flows->share.count, budget);
	schedule->watches_end_ns = schedule->watch_total ? now_ns + WATCH_LIFETIME_NS : 0;
}
