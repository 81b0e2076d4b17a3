#include "localizer/locate/signs.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/random.h"

/* A counter is stale once it has missed two readings. */
#define STALE_SPANS 3
#define STALE_MARGIN_NS NS_PER_S
#define GAUGE_SPAN_NS NS_PER_S
/* Sparse errors and notices belong together across gaps this long. */
#define SPELL_GAP_NS (5 * NS_PER_S)
#define PERIOD_ASSUMED_NS (30 * NS_PER_S) /* until an interval is known */
#define OUTAGE_MEMORY_NS (60 * NS_PER_S)

#define ASSUMED_SPEED_BPS 400e9
#define LONGEST_PAUSE_BITS (65535.0 * 512)
/* A link that moves fewer packets than this for each pause frame is as good as stopped. */
#define PACKETS_PER_PAUSE_MIN 10
#define UNMEASURED_PAUSE_SHARE 0.2

#define WORN_BIT_ERRORS 1e-5
#define FULL_LOAD 0.8
#define FULL_QUEUE_SHARE 0.8
#define FULL_QUEUE_BYTES 1e6 /* where the limit is unknown */
#define SLOW_TRANSIT_NS 1e5
#define MARKED_SHARE 0.1
#define DROPPED_SHARE 1e-4
#define ASSUMED_PACKETS 1e6 /* a second */
#define MANY_PAUSES 500
#define NOTICES_MIN 5

int signs_init(struct signs *signs, const struct topology *topology)
{
	signs->topology = topology;
	signs->links = calloc(topology->n_links + 1, sizeof(*signs->links));
	signs->noted = calloc(topology->n_links + 1, sizeof(*signs->noted));
	return signs->links && signs->noted ? 0 : -ENOMEM;
}

void signs_fini(struct signs *signs)
{
	free(signs->links);
	free(signs->noted);
}

bool sign_is_live(const struct link_signs *link, enum sign sign, uint64_t now_ns)
{
	return link->read[sign] && elapsed_ns(now_ns, stamp_ns(link->read[sign])) <
	                                   STALE_SPANS * sign_span_ns(link, sign) + STALE_MARGIN_NS;
}

double sign_value(const struct link_signs *link, enum sign sign, uint64_t now_ns)
{
	return sign_is_live(link, sign, now_ns) ? link->values[sign] : NAN;
}

bool sign_is_awaited(const struct link_signs *link, enum sign sign, uint64_t since_ns,
                     uint64_t now_ns)
{
	return sign_is_live(link, sign, now_ns) &&
	       (isnan(link->values[sign]) ||
	        stamp_ns(link->read[sign]) < since_ns + sign_span_ns(link, sign) / 2);
}

double signs_share(const struct link_signs *link, enum sign sign, uint64_t now_ns)
{
	double count = sign_value(link, sign, now_ns);
	bool on_arrival = sign == SIGN_ERRORS || sign == SIGN_UNCORRECTABLE;
	double packets = sign_value(link, on_arrival ? SIGN_RECEIVED : SIGN_SENT, now_ns);

	/* A marked packet is sent all the same. */
	if (sign == SIGN_MARKS)
		return packets < count ? 1 : count / packets;
	return count / (packets + count);
}

static bool exceeds_share(const struct link_signs *link, enum sign sign, double limit,
                          uint64_t now_ns)
{
	double share = signs_share(link, sign, now_ns);

	return (isnan(share) ? sign_value(link, sign, now_ns) / ASSUMED_PACKETS : share) >= limit;
}

bool sign_stands_out(const struct link_signs *link, enum sign sign, uint64_t now_ns)
{
	static const double limits[SIGNS] = {[SIGN_LOAD] = FULL_LOAD,
	                                     [SIGN_BIT_ERRORS] = WORN_BIT_ERRORS,
	                                     [SIGN_QUEUE_BYTES] = FULL_QUEUE_BYTES,
	                                     [SIGN_TRANSIT_NS] = SLOW_TRANSIT_NS,
	                                     [SIGN_PAUSES] = MANY_PAUSES,
	                                     [SIGN_PAUSED] = PAUSED_SHARE};

	if (sign == SIGN_MARKS)
		return exceeds_share(link, sign, MARKED_SHARE, now_ns);
	if (sign == SIGN_DISCARDS || sign == SIGN_QUEUE_DROPS)
		return exceeds_share(link, sign, DROPPED_SHARE, now_ns);
	if (sign == SIGN_QUEUE_BYTES && link->queue_limit_bytes > 0)
		return sign_value(link, sign, now_ns) >= FULL_QUEUE_SHARE * link->queue_limit_bytes;
	return sign_value(link, sign, now_ns) > limits[sign];
}

bool signs_show_damage(const struct link_signs *link, uint64_t now_ns)
{
	uint64_t span_ns =
		stamp_ns(MAX_OF(link->spans[SIGN_ERRORS], link->spans[SIGN_UNCORRECTABLE]));

	return link->damaged.until &&
	       elapsed_ns(now_ns, stamp_ns(link->damaged.until)) < SPELL_GAP_NS + span_ns;
}

static const enum sign crowd_signs[] = {SIGN_MARKS, SIGN_QUEUE_BYTES, SIGN_TRANSIT_NS,
                                        SIGN_QUEUE_DROPS, SIGN_DISCARDS};

/* Discards have many causes, so they count only on a link that is nearly full. */
static bool tells_of_crowding(const struct link_signs *link, enum sign sign, uint64_t now_ns)
{
	return sign_stands_out(link, sign, now_ns) &&
	       (sign != SIGN_DISCARDS || sign_stands_out(link, SIGN_LOAD, now_ns));
}

bool signs_show_crowding(const struct signs *signs, uint32_t id, uint64_t now_ns)
{
	for (unsigned i = 0; i < ARRAY_SIZE(crowd_signs); i++)
		if (tells_of_crowding(&signs->links[id], crowd_signs[i], now_ns))
			return true;
	return signs_link_notices(signs, id, true, now_ns);
}

static stamp_t crowd_span(const struct link_signs *link)
{
	stamp_t span = MAX_OF(link->spans[SIGN_MARKS], link->spans[SIGN_SENT]);

	return MAX_OF(span, GAUGE_SPAN_NS >> STAMP_SHIFT);
}

bool signs_show_congestion(const struct signs *signs, uint32_t id, uint64_t now_ns)
{
	const struct link_signs *link = &signs->links[id];

	return signs_show_crowding(signs, id, now_ns) &&
	       (link->crowded.until - link->crowded.from > crowd_span(link) * 3 / 4 ||
	        tells_of_crowding(link, SIGN_DISCARDS, now_ns) ||
	        sign_stands_out(link, SIGN_QUEUE_DROPS, now_ns) ||
	        signs_link_notices(signs, id, true, now_ns));
}

/* Some of these signs are moments, so the spell runs from its first reading, not from before. */
static void note_crowding(struct link_signs *link, stamp_t now)
{
	if (!link->crowded.until || now - link->crowded.until > crowd_span(link) * 3 / 2)
		link->crowded.from = now;
	link->crowded.until = now;
}

const struct spell *signs_pause_spell(const struct link_signs *link)
{
	return link->harmed.until == link->paused.until ? &link->harmed : &link->paused;
}

unsigned signs_outages(const struct link_signs *link, uint64_t now_ns)
{
	return elapsed_ns(now_ns, stamp_ns(link->state_changed)) < OUTAGE_MEMORY_NS ? link->outages
	                                                                            : 0;
}

static bool is_notable(const struct link_signs *link, uint64_t now_ns)
{
	return link->state == OPER_DOWN || signs_outages(link, now_ns) ||
	       signs_show_damage(link, now_ns) ||
	       sign_value(link, SIGN_PAUSED, now_ns) >= HARMED_SHARE;
}

static void note(struct signs *signs, uint32_t id, uint64_t now_ns)
{
	if (signs->links[id].noted || !is_notable(&signs->links[id], now_ns))
		return;
	signs->links[id].noted = true;
	signs->noted[signs->n_noted++] = id;
}

uint64_t signs_period_ns(const struct signs *signs)
{
	return signs->period_ns ? signs->period_ns : PERIOD_ASSUMED_NS;
}

bool signs_are_starting(const struct signs *signs, uint64_t now_ns)
{
	return signs->polled_ns && now_ns < signs->polled_ns + signs_period_ns(signs) * 9 / 4;
}

void signs_prune(struct signs *signs, uint64_t now_ns)
{
	for (uint32_t i = signs->n_noted; i-- > 0;) {
		struct link_signs *link = &signs->links[signs->noted[i]];

		link->noted = is_notable(link, now_ns);
		if (!link->noted)
			signs->noted[i] = signs->noted[--signs->n_noted];
	}
}

/* A reading as it is applied to one of its port's two links. */
struct update {
	const struct port_reading *reading;
	struct link_signs *link;
	uint64_t now_ns;
	stamp_t now, span;
};

static void set(const struct update *update, enum sign sign, double value)
{
	update->link->values[sign] = (float)value;
	update->link->read[sign] = update->now;
	update->link->spans[sign] = update->span;
}

static bool take(const struct update *update, enum sign sign, enum reading which, double scale)
{
	const struct port_reading *reading = update->reading;

	if (!reading_has(reading, which))
		return false;
	set(update, sign,
	    scale * (which >= READING_FIRST_GAUGE ? (double)reading->values[which]
	                                          : reading_rate(reading, which)));
	return true;
}

static void forget(const struct update *update, const enum sign *list, unsigned count)
{
	for (const enum sign *sign = list; sign < list + count; sign++) {
		update->link->values[*sign] = NAN;
		/* Counters that began anew will tell again; frozen ones go stale. */
		if (update->link->read[*sign] && update->reading->flags & READING_RESET)
			update->link->read[*sign] = update->now;
	}
}

static void prolong(const struct update *update, struct spell *spell, bool continues)
{
	if (!continues)
		spell->from = update->now - MIN_OF(update->span, update->now - 1);
	spell->until = update->now;
}

static double speed_of(const struct link_signs *link)
{
	return link->speed_bps > 0 ? link->speed_bps : ASSUMED_SPEED_BPS;
}

/* Frames only bound the time, since a pause can be lifted early. The traffic tells the rest. */
static double estimate_pause(const struct update *update, double frames, double packets)
{
	struct link_signs *link = update->link;
	double most = fmin(frames * LONGEST_PAUSE_BITS / speed_of(link), 1);

	if (frames < MANY_PAUSES)
		return 0;
	/* A chain must not be taken to end before a link that may well be stalled. */
	if (most >= STALLED_SHARE)
		link->held = update->now;
	if (packets < PACKETS_PER_PAUSE_MIN * frames)
		return most;
	return fmin(most, fmax(1 - packets / link->usual_packets, UNMEASURED_PAUSE_SHARE));
}

static void set_paused(const struct update *update, double share, double packets)
{
	struct link_signs *link = update->link;
	stamp_t before =
		sign_is_live(link, SIGN_PAUSED, update->now_ns) ? link->read[SIGN_PAUSED] : NONE;

	if (share >= HELD_SHARE
	            ? !(link->values[SIGN_PAUSED] >= HELD_SHARE)
	            : before != NONE && share >= link->values[SIGN_PAUSED] + PAUSED_SHARE)
		link->surged = update->now;
	set(update, SIGN_PAUSED, share);
	if (share >= PAUSED_SHARE)
		prolong(update, &link->paused, link->paused.until == before);
	else if (packets > 0)
		link->usual_packets = (float)packets;
	if (share >= HARMED_SHARE)
		prolong(update, &link->harmed, link->harmed.until == before);
	if (share >= HELD_SHARE)
		link->held = update->now;
	if (share >= STALLED_SHARE)
		prolong(update, &link->stalled, link->stalled.until == before);
}

/* A watchdog that has fired drops the queue's packets instead, for as long as pauses keep coming.
 */
static void follow_watchdog(const struct update *update)
{
	const uint64_t *values = update->reading->values;

	if (values[READING_PFC_STORMS] != values[READING_PFC_RESTORED])
		update->link->watchdog = values[READING_PFC_STORMS] > values[READING_PFC_RESTORED];
	if (reading_has(update->reading, READING_PFC_RECEIVED) && !values[READING_PFC_RECEIVED])
		update->link->watchdog = false;
}

static void take_pauses_received(const struct update *update)
{
	const struct port_reading *reading = update->reading;
	struct link_signs *link = update->link;
	double packets = sign_value(link, SIGN_SENT, update->now_ns);
	double share = fmin(reading_rate(reading, READING_PAUSED_US) * 1e-6, 1);

	follow_watchdog(update);
	if (!take(update, SIGN_PAUSES, READING_PFC_RECEIVED, 1) &&
	    !reading_has(reading, READING_PAUSED_US))
		return;
	/* Some devices export a duration that they never count. */
	if (share == 0)
		share = estimate_pause(update, reading_rate(reading, READING_PFC_RECEIVED),
		                       packets);
	link->sender_tells_pauses = true;
	link->priorities = reading->priorities_received;
	set_paused(update, link->watchdog ? 1 : share, packets);
}

/* The receiver's count stands in where the sender is a NIC or is silent. */
static void take_pauses_sent(const struct update *update)
{
	struct link_signs *link = update->link;
	double packets = sign_value(link, SIGN_RECEIVED, update->now_ns);

	if ((link->sender_tells_pauses && sign_is_live(link, SIGN_PAUSED, update->now_ns)) ||
	    !take(update, SIGN_PAUSES, READING_PFC_SENT, 1))
		return;
	link->sender_tells_pauses = link->watchdog = false;
	link->priorities = update->reading->priorities_sent;
	set_paused(update, estimate_pause(update, link->values[SIGN_PAUSES], packets), packets);
}

static void take_state(const struct update *update)
{
	const struct port_reading *reading = update->reading;
	struct link_signs *link = update->link;
	bool fell = link->state == OPER_UP && reading->state == OPER_DOWN;
	/* An outage is two transitions, and may lie wholly between two readings. */
	uint64_t outages = MAX_OF(reading->values[READING_TRANSITIONS] / 2, fell);

	link->heard = update->now;
	if (outages || (reading->state != OPER_UNKNOWN && reading->state != link->state)) {
		outages = MIN_OF(outages, UINT8_MAX) + signs_outages(link, update->now_ns);
		link->outages = MIN_OF(outages, UINT8_MAX);
		link->state_changed = update->now;
	}
	if (reading->state == OPER_UNKNOWN)
		return;
	link->state = reading->state;
	link->state_read = update->now;
	link->state_span = update->span;
}

static void take_as_sender(const struct update *update)
{
	static const enum sign rises[] = {SIGN_SENT,  SIGN_LOAD,   SIGN_DISCARDS, SIGN_QUEUE_DROPS,
	                                  SIGN_MARKS, SIGN_PAUSES, SIGN_PAUSED};
	const struct port_reading *reading = update->reading;
	struct link_signs *link = update->link;

	if (reading->flags)
		forget(update, rises, ARRAY_SIZE(rises));
	if (reading_has(reading, READING_QUEUE_LIMIT_BYTES))
		link->queue_limit_bytes = (float)reading->values[READING_QUEUE_LIMIT_BYTES];
	take(update, SIGN_SENT, READING_OUT_PACKETS, 1);
	take(update, SIGN_LOAD, READING_OUT_BYTES, 8 / speed_of(link));
	take(update, SIGN_DISCARDS, READING_OUT_DISCARDS, 1);
	take(update, SIGN_QUEUE_DROPS, READING_QUEUE_DROPS, 1);
	take(update, SIGN_MARKS, READING_ECN_MARKS, 1);
	take(update, SIGN_QUEUE_BYTES, READING_QUEUE_BYTES, 1);
	take(update, SIGN_TRANSIT_NS, READING_TRANSIT_NS, 1);
	take_pauses_received(update);
	take_state(update);
}

static void take_as_receiver(const struct update *update)
{
	static const enum sign rises[] = {SIGN_RECEIVED, SIGN_ERRORS, SIGN_UNCORRECTABLE,
	                                  SIGN_BIT_ERRORS};
	const struct port_reading *reading = update->reading;
	struct link_signs *link = update->link;

	if (reading->flags)
		forget(update, rises, ARRAY_SIZE(rises));
	link->counts_crc |= reading_has(reading, READING_CRC_ERRORS);

	enum reading errors = link->counts_crc ? READING_CRC_ERRORS : READING_IN_ERRORS;
	uint64_t damaged =
		MAX_OF(reading->values[errors], reading->values[READING_FEC_UNCORRECTABLE]);
	bool continues = signs_show_damage(link, update->now_ns);

	take(update, SIGN_RECEIVED, READING_IN_PACKETS, 1);
	take(update, SIGN_ERRORS, errors, 1);
	take(update, SIGN_UNCORRECTABLE, READING_FEC_UNCORRECTABLE, 1);
	take(update, SIGN_BIT_ERRORS, READING_FEC_CORRECTED, 1 / speed_of(link));
	take_pauses_sent(update);
	if (!damaged)
		return;
	link->errors = (continues ? link->errors : 0) + (float)damaged;
	prolong(update, &link->damaged, continues);
}

void signs_add_reading(struct signs *signs, const struct port_reading *reading, uint64_t now_ns)
{
	uint32_t out = reading->link, in = signs->topology->links[out].reverse;
	uint64_t span_ns = reading->interval_ns ? reading->interval_ns : GAUGE_SPAN_NS;
	struct update update = {.reading = reading,
	                        .link = &signs->links[out],
	                        .now_ns = now_ns,
	                        .now = MAX_OF(now_ns >> STAMP_SHIFT, 1),
	                        .span = CLAMP(span_ns >> STAMP_SHIFT, 1, UINT16_MAX)};

	signs->any = true;
	if (!signs->polled_ns && (reading->state != OPER_UNKNOWN || reading->interval_ns))
		signs->polled_ns = now_ns;
	if (signs_are_starting(signs, now_ns) && reading->known & READING_RISE_BITS)
		signs->period_ns = MAX_OF(signs->period_ns, reading->interval_ns);
	if (reading->values[READING_SPEED_BPS])
		signs->links[out].speed_bps = signs->links[in].speed_bps =
			(float)reading->values[READING_SPEED_BPS];
	take_as_sender(&update);
	for (const enum sign *sign = crowd_signs; sign < crowd_signs + ARRAY_SIZE(crowd_signs);
	     sign++)
		if (update.link->read[*sign] == update.now &&
		    tells_of_crowding(update.link, *sign, now_ns))
			note_crowding(update.link, update.now);
	update.link = &signs->links[in];
	take_as_receiver(&update);
	signs->tells_pauses |= signs->links[out].read[SIGN_PAUSED] != 0;
	note(signs, out, now_ns);
	note(signs, in, now_ns);
}

/* A place is a link, or a node after all the links. */
static uint32_t notice_key(uint32_t place, bool of_buffers)
{
	return 2 * place + of_buffers + 1;
}

static void count_notice(struct signs *signs, uint32_t key, const struct discard_notice *notice,
                         uint64_t now_ns)
{
	struct notices *slot = &signs->notices[random_mix(key) % NOTICE_SLOTS];

	if (slot->key != key || now_ns > slot->last_ns + SPELL_GAP_NS)
		*slot = (struct notices){.key = key, .first_ns = now_ns};
	slot->node = notice->node;
	slot->count += MIN_OF(notice->count, UINT32_MAX - slot->count);
	slot->last_ns = now_ns;
	memcpy(slot->text, notice->text, sizeof(slot->text));
}

void signs_add_notice(struct signs *signs, const struct discard_notice *notice, uint64_t now_ns)
{
	const struct topology *topology = signs->topology;
	bool of_buffers = notice->reason == DISCARD_BUFFER;

	signs->any = true;
	if (notice->out_link == NONE) {
		count_notice(signs, notice_key(topology->n_links + notice->node, false), notice,
		             now_ns);
		if (notice->in_link != NONE && !of_buffers)
			count_notice(signs,
			             notice_key(topology->links[notice->in_link].reverse, false),
			             notice, now_ns);
		return;
	}
	count_notice(signs, notice_key(notice->out_link, of_buffers), notice, now_ns);
	if (of_buffers && signs_link_notices(signs, notice->out_link, true, now_ns))
		note_crowding(&signs->links[notice->out_link], now_ns >> STAMP_SHIFT);
}

const struct notices *signs_link_notices(const struct signs *signs, uint32_t link, bool of_buffers,
                                         uint64_t now_ns)
{
	uint32_t key = notice_key(link, of_buffers);
	const struct notices *slot = &signs->notices[random_mix(key) % NOTICE_SLOTS];

	return slot->key == key && slot->count >= NOTICES_MIN &&
	                       now_ns <= slot->last_ns + SPELL_GAP_NS
	               ? slot
	               : NULL;
}

const struct notices *signs_switch_notices(const struct signs *signs, uint32_t node,
                                           uint64_t now_ns)
{
	return signs_link_notices(signs, signs->topology->n_links + node, false, now_ns);
}

enum link_warning signs_warning(const struct signs *signs, uint32_t id, uint64_t now_ns)
{
	const struct link_signs *link = &signs->links[id];

	if (!signs->any)
		return WARNING_NONE;
	if (signs_show_damage(link, now_ns))
		return WARNING_ERRORS;
	if (sign_stands_out(link, SIGN_BIT_ERRORS, now_ns))
		return WARNING_WORN;
	if (sign_stands_out(link, SIGN_PAUSED, now_ns))
		return WARNING_PAUSED;
	return signs_show_crowding(signs, id, now_ns) ? WARNING_CONGESTED : WARNING_NONE;
}

const char *link_warning_name(enum link_warning warning)
{
	static const char *const names[LINK_WARNINGS] = {NULL, "congested", "paused", "worn",
	                                                 "errors"};

	return names[warning];
}
