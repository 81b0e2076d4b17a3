#include "localizer/report/quote_report.h"

#include "common/base/text.h"

#define PRIORITIES 8

static const struct {
	const char *name; /* of the figure; NULL if there is none */
	bool at_receiver;
} kinds[QUOTE_KINDS] = {
	[QUOTE_DOWN] = {"down", false},
	[QUOTE_DISABLED] = {"disabled", false},
	[QUOTE_OUTAGES] = {"outages", false},
	[QUOTE_CRC_ERRORS] = {"crc_errors_per_s", true},
	[QUOTE_INPUT_ERRORS] = {"in_errors_per_s", true},
	[QUOTE_UNCORRECTABLE] = {"fec_uncorrectable_per_s", true},
	[QUOTE_BIT_ERRORS] = {"fec_corrected_per_bit", true},
	[QUOTE_DISCARDS] = {"discards_per_s", false},
	[QUOTE_NOTICES] = {"drop_notices", false},
	[QUOTE_MARKS] = {"ecn_marks_per_s", false},
	[QUOTE_QUEUE] = {"queue_bytes", false},
	[QUOTE_TRANSIT] = {"transit_ns", false},
	[QUOTE_PAUSES] = {"pfc_frames_per_s", false},
	[QUOTE_WATCHDOG] = {"pfc_watchdog", false},
};

static const char *port_of(const struct topology *topology, const struct quotes *quotes,
                           enum quote_kind kind, char text[PORT_TEXT_SIZE])
{
	uint32_t link = quotes->list[kind].link;

	return kinds[kind].at_receiver ? topology_to_port(topology, link, text)
	                               : topology_from_port(topology, link, text);
}

static json_t *say_rate(const char *port, const char *verb, const char *what,
                        const struct quote *quote)
{
	char share[48] = "";

	if (quote->share > 0)
		text_append(share, sizeof(share), " (%.3g%% of its packets)", 100 * quote->share);
	return json_sprintf("%s %s up to %.*f %s a second%s.", port, verb, quote->value < 10,
	                    quote->value, what, share);
}

static json_t *say_pauses(const struct topology *topology, const char *port,
                          const struct quotes *quotes)
{
	const struct quote *quote = &quotes->list[QUOTE_PAUSES];
	char far[PORT_TEXT_SIZE], priorities[48] = "";

	for (unsigned i = 0; i < PRIORITIES; i++)
		if (quotes->priorities >> i & 1)
			text_append(priorities, sizeof(priorities), "%s%u",
			            *priorities ? ", " : " for priority ", i);
	return json_sprintf(
		"%s was paused about %.0f%% of the time, by %.0f PFC frames a second%s from %s.",
		port, 100 * quote->share, quote->value, priorities,
		topology_to_port(topology, quote->link, far));
}

static json_t *say_quote(const struct topology *topology, const struct quotes *quotes,
                         enum quote_kind kind)
{
	const struct quote *quote = &quotes->list[kind];
	char text[PORT_TEXT_SIZE];
	const char *port = port_of(topology, quotes, kind, text);

	switch (kind) {
	case QUOTE_DOWN:
		return json_sprintf("%s reports its link down.", port);
	case QUOTE_DISABLED:
		return json_sprintf("%s has been shut by an operator.", port);
	case QUOTE_OUTAGES:
		return json_sprintf("%s has reported its link going down %.0f time%s.", port,
		                    quote->value, quote->value > 1 ? "s" : "");
	case QUOTE_CRC_ERRORS:
		return say_rate(port, "counted", "CRC errors", quote);
	case QUOTE_INPUT_ERRORS:
		return say_rate(port, "counted", "input errors", quote);
	case QUOTE_UNCORRECTABLE:
		return say_rate(port, "counted", "uncorrectable FEC codewords", quote);
	case QUOTE_BIT_ERRORS:
		return json_sprintf("FEC at %s corrected a bit error ratio of at least %.1e.", port,
		                    quote->value);
	case QUOTE_DISCARDS:
		return say_rate(port, "discarded", "packets", quote);
	case QUOTE_NOTICES:
		return json_sprintf("%s sent %.0f drop notices, the latest for \"%s\".",
		                    topology->nodes[quotes->notifier].name, quote->value,
		                    quotes->reason);
	case QUOTE_MARKS:
		return say_rate(port, "set", "ECN marks", quote);
	case QUOTE_QUEUE:
		return json_sprintf("The queue of %s reached %.0f kB.", port, quote->value / 1e3);
	case QUOTE_TRANSIT:
		return json_sprintf("Packets waited up to %.0f us to leave %s.", quote->value / 1e3,
		                    port);
	case QUOTE_PAUSES:
		return say_pauses(topology, port, quotes);
	case QUOTE_WATCHDOG:
		return json_sprintf(
			"The PFC watchdog of %s fired, and so dropped the paused packets.", port);
	case QUOTE_CLEAN:
		return json_string("The ports' counters show no errors, discards or full queues, "
		                   "so the loss is silent.");
	default:
		return json_sprintf(
			"The counters of %s were reset or have stopped, so they are unknown.",
			port);
	}
}

static const char *conclusion(const struct fault *fault)
{
	static const char *const origins[] = {
		[ORIGIN_FOUND] = "The pauses were followed downstream, and nothing is seen to "
				 "pause the device that sends these.",
		[ORIGIN_UNSEEN] = "The pauses were followed downstream to this switch, and whether "
				  "something pauses it is unknown.",
		[ORIGIN_DEADLOCK] = "Each of these links is stalled by the next, and no chain of "
				    "pauses leads out of the cycle."};

	if (fault->diagnosis.kind == KIND_PFC_STORM)
		return origins[fault->pausing.origin];
	if (fault->diagnosis.kind == KIND_CONGESTION)
		return "No count of damaged frames accounts for it.";
	return fault->warning ? "This is a warning from counters: too few probes have been lost to "
	                        "confirm it."
	                      : NULL;
}

json_t *report_quotes(json_t *list, const struct topology *topology, const struct fault *fault)
{
	const struct quotes *quotes = &fault->quotes;

	for (enum quote_kind kind = 0; kind < QUOTE_KINDS; kind++)
		if (quotes_have(quotes, kind))
			list = report_append(list, say_quote(topology, quotes, kind));
	if (quotes->narrowed_from)
		list = report_append(
			list,
			json_sprintf(
				"Probes left %u suspects, and the counters speak against only %u.",
				quotes->narrowed_from, fault->suspects.count));
	return conclusion(fault) ? report_append(list, json_string(conclusion(fault))) : list;
}

json_t *report_quoted_counters(const struct topology *topology, const struct quotes *quotes)
{
	char port[PORT_TEXT_SIZE];
	json_t *list = json_array();

	for (enum quote_kind kind = 0; kind < QUOTE_KINDS; kind++) {
		const struct quote *quote = &quotes->list[kind];

		if (quotes_have(quotes, kind) && kinds[kind].name)
			list = report_append(
				list,
				json_pack("{ss ss so so*}", "name", kinds[kind].name, "port",
			                  port_of(topology, quotes, kind, port), "value",
			                  report_rounded(quote->value, quote->value < 1 ? 9 : 1),
			                  "share",
			                  quote->share > 0 ? report_rounded(quote->share, 9)
			                                   : NULL));
	}
	return list;
}
