#include "collector/counters/drafts.h"

#include <stdlib.h>

#include "collector/counters/tracker.h"
#include "collector/counters/voices.h"
#include "collector/counters/waiting.h"
#include "common/base/random.h"

#define DRAFTS_MAX 16384
#define SERIES_PER_LINK 512
/* A port's counters may be polled at several paces, and each pace makes a reading of its own. */
#define PACES 4
#define RANK_OF_STATE_CHANGES UINT8_MAX

#define BYTES_PER_S_MAX 4e11 /* twice 1.6 Tb/s */
#define EVENTS_PER_S_MAX 5e9
#define FRAME_BYTES_MAX 16384
#define FRAME_BYTES_MIN 64

#define BYTE_BITS (READING_BIT(READING_IN_BYTES) | READING_BIT(READING_OUT_BYTES))

struct draft_key {
	uint32_t link;
	uint16_t speaker;
	uint8_t source, pace;
};

struct draft {
	struct draft_key key;
	uint32_t serial;
	uint32_t narrow;  /* READING_BIT()s of 32-bit counters */
	bool rose;        /* some rise is above 0 */
	bool tells_state; /* so it is worth sending, even with nothing known */
	struct port_reading reading;
};

/* A port as one source tells of it. */
struct view {
	uint64_t heard_ns;
	uint64_t frozen_ns; /* for how long its counters have stood still */
	uint8_t era;
	uint8_t oper, admin; /* enum oper_state */
};

struct port {
	struct view views[READING_SOURCES];
	struct voices voices;
};

struct drafts {
	uint64_t stale_ns;
	struct batch_writer *writer;
	uint64_t *counts;
	struct port *ports; /* by link */
	struct cache *series;
	struct waiting polled, sampled;
	uint32_t serial;
};

static void forget(struct port_reading *reading, uint32_t bits)
{
	reading->known &= ~bits;
	for (enum reading which = 0; which < READINGS; which++)
		if (bits & READING_BIT(which))
			reading->values[which] = 0;
	if (bits & READING_BIT(READING_PFC_SENT))
		reading->priorities_sent = 0;
	if (bits & READING_BIT(READING_PFC_RECEIVED))
		reading->priorities_received = 0;
}

/* So many bytes need more packets than were counted: the counter went round more than once. */
static void doubt_packets(struct draft *draft, enum reading packets, enum reading bytes)
{
	const uint64_t *values = draft->reading.values;

	if ((draft->narrow & READING_BIT(packets)) &&
	    values[bytes] / FRAME_BYTES_MIN > UINT32_MAX &&
	    values[bytes] / FRAME_BYTES_MAX > values[packets])
		forget(&draft->reading, READING_BIT(packets));
}

/*
 * An agent that repeats its cache looks like an idle port. Either way nothing is known until the
 * counters move, and then their rise belongs to the whole time.
 */
static void mind_frozen(const struct drafts *drafts, struct draft *draft, struct view *view)
{
	struct port_reading *reading = &draft->reading;
	bool down = view->oper == OPER_DOWN;

	if (!(reading->known & BYTE_BITS))
		return;
	if (!draft->rose && !down) {
		view->frozen_ns += reading->interval_ns;
		reading->flags |= READING_FROZEN;
		forget(reading, READING_RISE_BITS);
		return;
	}
	reading->interval_ns += view->frozen_ns;
	if (view->frozen_ns > drafts->stale_ns) {
		drafts->counts[TRACKER_GAPS]++;
		forget(reading, READING_RISE_BITS & ~READING_BIT(READING_TRANSITIONS));
	}
	view->frozen_ns = 0;
}

static enum oper_state state_of(const struct view *view)
{
	return view->oper == OPER_DOWN && view->admin == OPER_DOWN ? OPER_DISABLED : view->oper;
}

static void append(void *context, void *entry)
{
	struct drafts *drafts = context;
	const struct draft *draft = entry;

	drafts->counts[TRACKER_READINGS]++;
	*(struct port_reading *)batch_append(drafts->writer, RECORD_READING) = draft->reading;
}

static void finish(void *context, void *entry)
{
	struct drafts *drafts = context;
	struct draft *draft = entry;
	struct port_reading *reading = &draft->reading;
	struct port *port = &drafts->ports[reading->link];
	struct view *view = &port->views[reading->source];

	if (reading->flags & READING_RESET) {
		drafts->counts[TRACKER_RESETS]++;
		view->frozen_ns = 0;
		forget(reading, READING_RISE_BITS);
	}
	doubt_packets(draft, READING_IN_PACKETS, READING_IN_BYTES);
	doubt_packets(draft, READING_OUT_PACKETS, READING_OUT_BYTES);
	mind_frozen(drafts, draft, view);
	forget(reading, voices_overlap(&port->voices, reading, draft->key.speaker));
	reading->state = state_of(view);
	if (reading->known || reading->flags || draft->tells_state)
		append(drafts, draft);
}

struct drafts *drafts_new(const struct topology *topology, const struct counter_settings *settings,
                          struct batch_writer *writer, uint64_t *counts)
{
	struct drafts *drafts = malloc(sizeof(*drafts));
	uint64_t n_series = (uint64_t)SERIES_PER_LINK * topology->n_links;
	struct waiting polled = {
		.key_bytes = sizeof(struct draft_key),
		.entry_bytes = sizeof(struct draft),
		.capacity = MIN_OF(DRAFTS_MAX, READING_SOURCES * PACES * (topology->n_links + 1)),
		.wait_ns = TRACKER_GATHER_NS,
		.release = finish,
		.context = drafts};

	if (!drafts)
		return NULL;
	*drafts = (struct drafts){.stale_ns = settings->stale_ns,
	                          .writer = writer,
	                          .counts = counts,
	                          .ports = calloc(topology->n_links + 1, sizeof(struct port)),
	                          .series = cache_new(MIN_OF(n_series, settings->max_series),
	                                              sizeof(uint64_t), sizeof(struct series)),
	                          .polled = polled,
	                          .sampled = polled};
	drafts->sampled.wait_ns = TRACKER_SUM_NS;
	drafts->sampled.release = append;
	if (drafts->ports && drafts->series && waiting_init(&drafts->polled) == 0 &&
	    waiting_init(&drafts->sampled) == 0)
		return drafts;
	drafts_free(drafts);
	return NULL;
}

void drafts_free(struct drafts *drafts)
{
	if (!drafts)
		return;
	waiting_fini(&drafts->polled);
	waiting_fini(&drafts->sampled);
	cache_free(drafts->series);
	free(drafts->ports);
	free(drafts);
}

static struct view *view_of(const struct drafts *drafts, const struct update *update)
{
	return &drafts->ports[update->link].views[update->source];
}

static struct draft_key key_of(const struct update *update, unsigned pace)
{
	return (struct draft_key){update->link, update->speaker, update->source, pace};
}

static struct draft *open_draft(struct drafts *drafts, struct waiting *waiting,
                                struct draft_key key, uint64_t now_ns)
{
	struct draft *draft = waiting_entry(waiting, &key, now_ns);

	if (!draft->serial) {
		drafts->serial = drafts->serial % UINT32_MAX + 1;
		draft->serial = drafts->serial;
		draft->reading.link = key.link;
		draft->reading.source = key.source;
	}
	draft->reading.time_ns = now_ns;
	return draft;
}

static struct draft *draft_at(struct drafts *drafts, const struct update *update, unsigned pace)
{
	return open_draft(drafts, &drafts->polled, key_of(update, pace), update->now_ns);
}

/* Sends what has been gathered of the port, because its next round has begun. */
static void close_round(struct drafts *drafts, const struct update *update)
{
	for (unsigned pace = 0; pace < PACES; pace++) {
		struct draft_key key = key_of(update, pace);
		struct draft *draft = cache_find(drafts->polled.cache, &key);

		if (draft)
			waiting_release(&drafts->polled, draft);
	}
}

/* A rise of 0 gives the same rate over any interval, so it is less particular. */
static bool keeps_pace(const struct draft *draft, const struct step *step)
{
	uint64_t shorter = MIN_OF(draft->reading.interval_ns, step->interval_ns);
	uint64_t longer = MAX_OF(draft->reading.interval_ns, step->interval_ns);

	return !shorter || longer - shorter <= (draft->rose && step->rise ? shorter / 4 : shorter);
}

static struct draft *draft_for(struct drafts *drafts, const struct update *update,
                               const struct step *step)
{
	for (unsigned pace = 0; pace < PACES; pace++) {
		struct draft *draft = draft_at(drafts, update, pace);

		if (keeps_pace(draft, step))
			return draft;
	}
	close_round(drafts, update);
	return draft_at(drafts, update, 0);
}

static void note_heard(struct drafts *drafts, const struct update *update)
{
	struct view *view = view_of(drafts, update);

	if (view->heard_ns && elapsed_ns(update->now_ns, view->heard_ns) > drafts->stale_ns) {
		drafts->counts[TRACKER_GAPS]++;
		close_round(drafts, update);
		*view = (struct view){.era = view->era + 1};
	}
	view->heard_ns = MAX_OF(update->now_ns, 1);
}

struct series *drafts_series(struct drafts *drafts, const struct update *update)
{
	uint64_t place = (uint64_t)update->link << 32 | (uint32_t)update->speaker << 16 |
	                 update->source << 8 | update->meaning;
	uint64_t key = random_mix(place) ^ random_mix(~update->id);
	bool known = cache_find(drafts->series, &key);
	struct series *series = cache_put(drafts->series, &key, &drafts->counts[TRACKER_EVICTIONS]);
	const struct view *view = view_of(drafts, update);

	note_heard(drafts, update);
	if (!known || series->era != view->era)
		*series = (struct series){.key = key, .era = view->era};
	return series;
}

void drafts_restart(struct drafts *drafts, const struct update *update)
{
	close_round(drafts, update);
	view_of(drafts, update)->era++;
	draft_at(drafts, update, 0)->reading.flags |= READING_RESET;
}

static struct total total_of(const struct update *update)
{
	uint32_t bit = READING_BIT(update->meaning);
	bool packets =
		update->meaning == READING_IN_PACKETS || update->meaning == READING_OUT_PACKETS;
	struct total total = {.value = update->value,
	                      .device_ns = update->device_ns,
	                      .arrival_ns = update->now_ns,
	                      .narrow = update->narrow,
	                      .wrap_max = UINT64_C(1) << 48,
	                      .per_s_max = bit & BYTE_BITS ? BYTES_PER_S_MAX : EVENTS_PER_S_MAX};

	if (update->scale)
		total.per_s_max /= update->scale;
	if (update->narrow)
		total.wrap_max = packets || bit & BYTE_BITS ? UINT32_MAX / 2 : UINT32_MAX / 16;
	if (update->any_wrap)
		total.wrap_max = UINT32_MAX;
	return total;
}

static void add_rise(struct draft *draft, const struct update *update, const struct step *step)
{
	struct port_reading *reading = &draft->reading;
	uint64_t rise = update->scale ? (uint64_t)((double)step->rise * update->scale) : step->rise;

	if (!reading->interval_ns || (rise && !draft->rose))
		reading->interval_ns = step->interval_ns;
	reading->known |= READING_BIT(update->meaning);
	reading->values[update->meaning] += rise;
	draft->narrow |= update->narrow ? READING_BIT(update->meaning) : 0;
	draft->rose |= rise > 0;
	if (rise && update->meaning == READING_PFC_SENT)
		reading->priorities_sent |= update->priorities;
	if (rise && update->meaning == READING_PFC_RECEIVED)
		reading->priorities_received |= update->priorities;
}

/* Whether the series has a share in a reading that is still being gathered. */
static bool is_waiting(const struct drafts *drafts, const struct update *update,
                       const struct series *series)
{
	struct draft_key key = key_of(update, series->pace);
	const struct draft *draft = cache_find(drafts->polled.cache, &key);

	return draft && draft->serial == series->draft;
}

static bool is_best(struct drafts *drafts, const struct update *update)
{
	return voices_rank(&drafts->ports[update->link].voices, update->source, update->meaning,
	                   update->rank, update->now_ns, drafts->stale_ns);
}

static void take_counter(struct drafts *drafts, const struct update *update, struct series *series,
                         const struct step *step)
{
	if (!is_best(drafts, update) || step->kind == STEP_FIRST)
		return;

	struct draft *draft = draft_for(drafts, update, step);

	series->draft = draft->serial;
	series->pace = draft->key.pace;
	if (step->kind == STEP_RESET)
		draft->reading.flags |= READING_RESET;
	else
		add_rise(draft, update, step);
}

static void add_gauge(struct port_reading *reading, enum reading gauge, uint64_t value)
{
	uint64_t *worst = &reading->values[gauge];

	if (!reading_has(reading, gauge) ||
	    (gauge == READING_RX_POWER_NW ? value < *worst : value > *worst))
		*worst = value;
	reading->known |= READING_BIT(gauge);
}

static void take_state(struct drafts *drafts, const struct update *update, const struct step *step)
{
	struct view *view = view_of(drafts, update);
	uint8_t *state = update->meaning == LEAF_OPER_STATE ? &view->oper : &view->admin;
	bool flipped = state == &view->oper && step->kind == STEP_RISE && *state && update->value &&
	               *state != update->value;
	struct update change = *update;

	*state = update->value;
	draft_at(drafts, update, 0)->tells_state = view->oper != OPER_UNKNOWN;
	change.meaning = READING_TRANSITIONS;
	change.rank = RANK_OF_STATE_CHANGES;
	if (flipped && is_best(drafts, &change)) {
		struct step once = {.rise = 1, .interval_ns = step->interval_ns};

		add_rise(draft_for(drafts, &change, &once), &change, &once);
	}
}

void drafts_take(struct drafts *drafts, const struct update *update)
{
	struct series *series = drafts_series(drafts, update);
	bool counter = update->meaning < READING_FIRST_GAUGE;
	bool changed = series->begun && series->value != update->value;
	struct total total = total_of(update);
	struct step step =
		(counter ? series_count : series_follow)(series, &total, drafts->stale_ns);

	if (step.kind == STEP_LATE) {
		drafts->counts[TRACKER_LATE]++;
		return;
	}
	if (series->draft && is_waiting(drafts, update, series))
		close_round(drafts, update);
	if (counter) {
		take_counter(drafts, update, series, &step);
		return;
	}
	if (update->watermark && update->value && !changed)
		return;
	if (update->meaning < READINGS)
		add_gauge(&draft_at(drafts, update, 0)->reading, update->meaning, update->value);
	else if (update->meaning != LEAF_LAST_CLEAR)
		take_state(drafts, update, &step);
	else if (changed)
		draft_at(drafts, update, 0)->reading.flags |= READING_RESET;
	series->draft = draft_at(drafts, update, 0)->serial;
}

void drafts_take_sampled(struct drafts *drafts, uint32_t link, enum reading gauge, uint64_t value,
                         uint64_t now_ns)
{
	struct draft_key key = {.link = link, .source = SOURCE_SFLOW};

	add_gauge(&open_draft(drafts, &drafts->sampled, key, now_ns)->reading, gauge, value);
}

void drafts_tick(struct drafts *drafts, uint64_t now_ns)
{
	waiting_release_due(&drafts->polled, now_ns);
	waiting_release_due(&drafts->sampled, now_ns);
}
