#include "collector/counters/notices.h"

#include <stdio.h>

#include "collector/counters/names.h"
#include "collector/counters/tracker.h"
#include "common/base/text.h"

#define NOTICES_MAX 4096

struct notice_key {
	uint32_t node, in_link, out_link, code;
	uint64_t text;
};

struct notice {
	struct notice_key key;
	struct discard_notice record;
};

struct reason {
	uint32_t code;
	enum discard_class reason;
	const char *text;
};

/* Of sFlow's many codes, those that a fabric meets. */
static const struct reason by_code[] = {
	{0, DISCARD_NO_ROUTE, "network unreachable"},
	{1, DISCARD_NO_ROUTE, "host unreachable"},
	{4, DISCARD_MTU, "fragmentation needed"},
	{6, DISCARD_NO_ROUTE, "no route to the network"},
	{7, DISCARD_NO_ROUTE, "no route to the host"},
	{9, DISCARD_NO_ROUTE, "reject route"},
	{10, DISCARD_ACL, "host prohibited"},
	{13, DISCARD_ACL, "administratively prohibited"},
	{257, DISCARD_TTL, "TTL exceeded"},
	{258, DISCARD_ACL, "ACL"},
	{259, DISCARD_BUFFER, "no buffer space"},
	{260, DISCARD_BUFFER, "RED"},
	{261, DISCARD_BUFFER, "traffic shaping"},
	{262, DISCARD_MTU, "packet too big"},
	{269, DISCARD_NO_ROUTE, "blackhole route"},
	{275, DISCARD_CORRUPT, "corrupt IP header"},
	{279, DISCARD_NO_ROUTE, "unresolved neighbour"},
	{287, DISCARD_BUFFER, "buffer"},
	{292, DISCARD_NO_ROUTE, "blackhole neighbour"},
	{306, DISCARD_NO_ROUTE, "blackhole next hop"},
	{329, DISCARD_CORRUPT, "bad checksum"},
};

/* For a code that says nothing: words in the names of traps and of Linux's reasons. */
static const struct {
	const char *word;
	enum discard_class reason;
} by_word[] = {
	{"tail_drop", DISCARD_BUFFER},
	{"early_drop", DISCARD_BUFFER},
	{"qdisc", DISCARD_BUFFER},
	{"buffer", DISCARD_BUFFER},
	{"acl", DISCARD_ACL},
	{"netfilter", DISCARD_ACL},
	{"mtu", DISCARD_MTU},
	{"too_big", DISCARD_MTU},
	{"ttl", DISCARD_TTL},
	{"noroute", DISCARD_NO_ROUTE},
	{"lpm_miss", DISCARD_NO_ROUTE},
	{"csum", DISCARD_CORRUPT},
	{"crc", DISCARD_CORRUPT},
	{"link_down", DISCARD_LINK_DOWN},
	{"port_down", DISCARD_LINK_DOWN},
};

static void release(void *writer, void *entry)
{
	*(struct discard_notice *)batch_append(writer, RECORD_DISCARD) =
		((struct notice *)entry)->record;
}

int notices_init(struct waiting *notices, struct batch_writer *writer)
{
	*notices = (struct waiting){.key_bytes = sizeof(struct notice_key),
	                            .entry_bytes = sizeof(struct notice),
	                            .capacity = NOTICES_MAX,
	                            .wait_ns = TRACKER_SUM_NS,
	                            .release = release,
	                            .context = writer};
	return waiting_init(notices);
}

static void describe(struct discard_notice *record, struct telemetry_text cause)
{
	if (cause.length)
		memcpy(record->text, cause.bytes, MIN_OF(cause.length, sizeof(record->text) - 1));
	text_make_printable(record->text);
	for (size_t i = 0; i < ARRAY_SIZE(by_code); i++) {
		if (by_code[i].code != record->code)
			continue;
		record->reason = by_code[i].reason;
		if (!record->text[0])
			snprintf(record->text, sizeof(record->text), "%s", by_code[i].text);
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(by_word) && record->reason == DISCARD_OTHER; i++)
		if (strcasestr(record->text, by_word[i].word))
			record->reason = by_word[i].reason;
	if (!record->text[0])
		snprintf(record->text, sizeof(record->text), "reason %u", record->code);
}

void notices_add(struct waiting *notices, uint32_t node, uint32_t in_link, uint32_t out_link,
                 const struct telemetry_traffic *drop)
{
	struct telemetry_text cause = drop->drop_cause;
	struct notice_key key = {node, in_link, out_link, drop->drop_reason,
	                         names_hash(0, (const char *)cause.bytes, cause.length)};
	uint64_t now_ns = drop->origin->arrival.now_ns;
	struct discard_notice *record =
		&((struct notice *)waiting_entry(notices, &key, now_ns))->record;

	if (!record->count) {
		*record = (struct discard_notice){.interval_ns = TRACKER_SUM_NS,
		                                  .node = node,
		                                  .in_link = in_link,
		                                  .out_link = out_link,
		                                  .code = drop->drop_reason};
		describe(record, cause);
	}
	record->time_ns = now_ns;
	record->count += record->count < UINT32_MAX;
}
