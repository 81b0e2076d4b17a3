#include "localizer/locate/quotes.h"

#include <math.h>
#include <string.h>

#include "localizer/locate/ports.h"

/* A reading may cover mostly the time before the fault, so far fewer errors than losses will do. */
#define ERRORS_PER_LOSS_MIN 0.05
/* Notices that began this long before the first lost probe have another cause. */
#define NOTICE_LEAD_NS (3 * NS_PER_S)
#define BLACKHOLE_SHARE 0.97
#define NEWS_FACTOR 10

#define BIT(kind) (1U << (kind))
/* These describe the present, and are not kept. */
#define PASSING (BIT(QUOTE_CLEAN) | BIT(QUOTE_UNKNOWN) | BIT(QUOTE_DOWN) | BIT(QUOTE_DISABLED))

/* Keeps the largest value of each kind. */
static bool quote(struct quotes *quotes, enum quote_kind kind, uint32_t link, double value,
                  double share)
{
	if (quotes_have(quotes, kind) && quotes->list[kind].value >= value)
		return false;
	quotes->kinds |= BIT(kind);
	quotes->list[kind] = (struct quote){link, (float)value, isnan(share) ? 0 : (float)share};
	return true;
}

static void quote_signs(struct quotes *quotes, const struct link_signs *link, uint32_t id,
                        uint64_t now_ns)
{
	static const struct {
		enum quote_kind kind;
		enum sign sign;
		bool of_packets;
	} plain[] = {{QUOTE_UNCORRECTABLE, SIGN_UNCORRECTABLE, false},
	             {QUOTE_BIT_ERRORS, SIGN_BIT_ERRORS, false},
	             {QUOTE_DISCARDS, SIGN_DISCARDS, true},
	             {QUOTE_DISCARDS, SIGN_QUEUE_DROPS, true},
	             {QUOTE_MARKS, SIGN_MARKS, true},
	             {QUOTE_QUEUE, SIGN_QUEUE_BYTES, false},
	             {QUOTE_TRANSIT, SIGN_TRANSIT_NS, false}};

	for (unsigned i = 0; i < ARRAY_SIZE(plain); i++)
		if (sign_stands_out(link, plain[i].sign, now_ns))
			quote(quotes, plain[i].kind, id, link->values[plain[i].sign],
			      plain[i].of_packets ? signs_share(link, plain[i].sign, now_ns) : 0);
	if (sign_stands_out(link, SIGN_ERRORS, now_ns))
		quote(quotes, link->counts_crc ? QUOTE_CRC_ERRORS : QUOTE_INPUT_ERRORS, id,
		      link->values[SIGN_ERRORS], signs_share(link, SIGN_ERRORS, now_ns));
	if (sign_stands_out(link, SIGN_PAUSED, now_ns) &&
	    quote(quotes, QUOTE_PAUSES, id, fmax(link->values[SIGN_PAUSES], 0),
	          link->values[SIGN_PAUSED]))
		quotes->priorities = link->priorities;
	if (link->watchdog)
		quote(quotes, QUOTE_WATCHDOG, id, 1, 0);
}

static bool began_with(const struct notices *notices, const struct fault *fault)
{
	return notices && notices->first_ns + NOTICE_LEAD_NS >= fault->first_seen_ns;
}

static void quote_notices(struct quotes *quotes, const struct notices *notices, uint32_t link)
{
	if (!notices || !quote(quotes, QUOTE_NOTICES, link, notices->count, 0))
		return;
	quotes->notifier = notices->node;
	memcpy(quotes->reason, notices->text, sizeof(quotes->reason));
}

static void quote_port(struct quotes *quotes, const struct signs *signs, uint32_t port,
                       uint64_t now_ns)
{
	const struct link_signs *link = &signs->links[port];

	if (link->state == OPER_DISABLED)
		quote(quotes, QUOTE_DISABLED, port, 1, 0);
	if (link->state == OPER_DOWN && ports_are_down(signs, port, now_ns))
		quote(quotes, QUOTE_DOWN, port, 1, 0);
	if (signs_outages(link, now_ns) > (link->state == OPER_DOWN))
		quote(quotes, QUOTE_OUTAGES, port, link->outages, 0);
}

void quotes_gather_link(const struct signs *signs, uint32_t id, struct fault *fault,
                        uint64_t now_ns)
{
	const struct link *link = &signs->topology->links[id];
	const struct notices *of_switch = signs_switch_notices(signs, link->from, now_ns);

	quote_signs(&fault->quotes, &signs->links[id], id, now_ns);
	quote_port(&fault->quotes, signs, id, now_ns);
	quote_port(&fault->quotes, signs, link->reverse, now_ns);
	quote_notices(&fault->quotes, signs_link_notices(signs, id, false, now_ns), id);
	quote_notices(&fault->quotes, signs_link_notices(signs, id, true, now_ns), id);
	if (began_with(of_switch, fault))
		quote_notices(&fault->quotes, of_switch, id);
}

static bool is_clean(const struct link_signs *link, uint64_t since_ns, uint64_t now_ns)
{
	return sign_value(link, SIGN_ERRORS, now_ns) == 0 && !signs_show_damage(link, now_ns) &&
	       !isnan(sign_value(link, SIGN_DISCARDS, now_ns)) &&
	       !sign_is_awaited(link, SIGN_ERRORS, since_ns, now_ns) &&
	       !sign_is_awaited(link, SIGN_DISCARDS, since_ns, now_ns);
}

static bool went_stale(const struct link_signs *link, enum sign sign, uint64_t now_ns)
{
	return link->read[sign] && isnan(sign_value(link, sign, now_ns));
}

void quotes_gather(const struct signs *signs, struct fault *fault, uint64_t now_ns)
{
	const struct topology *topology = signs->topology;
	bool clean = fault->diagnosis.kind == KIND_LOSS || fault->diagnosis.kind == KIND_BLACKHOLE;
	uint32_t id = NONE;

	for (struct suspect_walk walk = {0};
	     suspects_next_link(topology, &fault->suspects, &walk);) {
		const struct link_signs *link = &signs->links[id = walk.link];

		quotes_gather_link(signs, id, fault, now_ns);
		clean &= is_clean(link, fault->first_seen_ns, now_ns);
		if (went_stale(link, SIGN_SENT, now_ns))
			quote(&fault->quotes, QUOTE_UNKNOWN, id, 1, 0);
		else if (went_stale(link, SIGN_RECEIVED, now_ns))
			quote(&fault->quotes, QUOTE_UNKNOWN, topology->links[id].reverse, 1, 0);
	}
	/* Nothing moves on a port that is down. */
	if (fault->quotes.kinds & (BIT(QUOTE_DOWN) | BIT(QUOTE_DISABLED)))
		fault->quotes.kinds &= ~BIT(QUOTE_UNKNOWN);
	if (clean && id != NONE && !fault->quotes.kinds)
		quote(&fault->quotes, QUOTE_CLEAN, id, 1, 0);
}

void quotes_keep(const struct topology *topology, const struct quotes *earlier, struct fault *fault)
{
	struct quotes *quotes = &fault->quotes;

	for (enum quote_kind kind = 0; kind < QUOTE_KINDS; kind++) {
		const struct quote *old = &earlier->list[kind];

		if (!quotes_have(earlier, kind) || BIT(kind) & PASSING ||
		    !(fault_is_of_traffic(fault) ||
		      suspects_have_link(topology, &fault->suspects, old->link) ||
		      (kind == QUOTE_OUTAGES &&
		       suspects_have_link(topology, &fault->suspects,
		                          topology->links[old->link].reverse))) ||
		    !quote(quotes, kind, old->link, old->value, old->share))
			continue;
		quotes->kinds &= ~BIT(QUOTE_CLEAN);
		if (kind == QUOTE_PAUSES)
			quotes->priorities = earlier->priorities;
		if (kind == QUOTE_NOTICES) {
			quotes->notifier = earlier->notifier;
			memcpy(quotes->reason, earlier->reason, sizeof(quotes->reason));
		}
	}
}

bool quotes_are_news(const struct quotes *earlier, const struct quotes *later)
{
	for (enum quote_kind kind = 0; kind < QUOTE_KINDS; kind++)
		if (quotes_have(later, kind) &&
		    later->list[kind].value > NEWS_FACTOR * earlier->list[kind].value)
			return true;
	return earlier->kinds != later->kinds;
}

bool quotes_blame_cable(const struct signs *signs, uint32_t id, const struct fault *fault,
                        uint64_t now_ns)
{
	const struct link_signs *link = &signs->links[id];
	double share = fmax(signs_share(link, SIGN_ERRORS, now_ns),
	                    signs_share(link, SIGN_UNCORRECTABLE, now_ns));

	if (!signs_show_damage(link, now_ns) || fault->diagnosis.kind == KIND_LATENCY ||
	    link->errors < ERRORS_PER_LOSS_MIN * fault->proof.lost)
		return false;
	if (fault->diagnosis.kind == KIND_LOSS && ports_are_decaying(signs, id, now_ns) &&
	    !sign_stands_out(link, SIGN_DISCARDS, now_ns) &&
	    !sign_stands_out(link, SIGN_QUEUE_DROPS, now_ns))
		return true;
	if (isnan(share))
		return link->errors >= (float)fault->proof.lost;
	return share >= ERRORS_PER_LOSS_MIN * fault->loss;
}

static bool is_implicated(const struct signs *signs, uint32_t id, const struct fault *fault,
                          uint64_t now_ns)
{
	const struct link_signs *link = &signs->links[id];
	uint32_t reverse = signs->topology->links[id].reverse;

	if (fault->diagnosis.kind == KIND_LATENCY)
		return false;
	if (fault->diagnosis.kind == KIND_FLAP)
		return signs_outages(link, now_ns) || signs_outages(&signs->links[reverse], now_ns);
	return quotes_blame_cable(signs, id, fault, now_ns) ||
	       began_with(signs_link_notices(signs, id, false, now_ns), fault) ||
	       signs_share(link, SIGN_DISCARDS, now_ns) >= fault->loss / 4 + 1e-4 ||
	       (ports_are_down(signs, id, now_ns) &&
	        (fault->diagnosis.kind == KIND_DOWN ||
	         ports_down_since_ns(signs, id) + NOTICE_LEAD_NS >= fault->first_seen_ns));
}

void quotes_narrow(const struct signs *signs, struct fault *fault, uint64_t now_ns)
{
	const struct topology *topology = signs->topology;
	const struct suspects *all = &fault->suspects;
	struct suspects kept = {0};

	if (all->count < 2 || fault->diagnosis.kind == KIND_MISCABLED)
		return;
	for (const struct component *suspect = all->list; suspect < all->list + all->count;
	     suspect++) {
		/* A dead switch takes its cables down with it. */
		if (suspect->type > COMPONENT_CABLE)
			return;
		for (uint32_t i = 0; i < component_n_links(topology, *suspect); i++)
			if (is_implicated(signs, component_link(topology, *suspect, i), fault,
			                  now_ns))
				suspects_add(&kept, *suspect);
	}
	if (kept.count == 0 || kept.count == all->count)
		return;
	fault->quotes.narrowed_from = all->count;
	fault->suspects = kept;
	/* Probes over the sound ones made a black hole look like loss. */
	if (kept.count == 1 && fault->diagnosis.kind == KIND_LOSS &&
	    signs_share(&signs->links[kept.list[0].id], SIGN_DISCARDS, now_ns) > BLACKHOLE_SHARE) {
		fault->diagnosis.kind = KIND_BLACKHOLE;
		fault->loss = 1;
	}
}
