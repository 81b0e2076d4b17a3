/* Why telemetry that reached us gave no record, or a poorer one. Each reason is a counter. */
#pragma once

#include <stdint.h>

#define TELEMETRY_LOSSES(X)                                                                        \
	X(FRAGMENT_INVALID, "fragment_invalid", "A fragment's offset or length is impossible")     \
	X(FRAGMENT_REPEATED, "fragment_repeated", "The fragment had arrived already")              \
	X(FRAGMENTS_CONFLICT, "fragments_conflict", "A packet's fragments contradict each other")  \
	X(FRAGMENTS_MISSING, "fragments_missing", "Some of a packet's fragments never came")       \
	X(FRAGMENTS_EVICTED, "fragments_evicted", "Too many packets awaited fragments")            \
	X(DATAGRAM_CUT, "datagram_cut", "Only the start of the datagram was captured")             \
	X(SAMPLE_MALFORMED, "sample_malformed", "An sFlow sample's lengths do not add up")         \
	X(SAMPLE_UNKNOWN, "sample_unknown", "The sFlow sample is of an unknown type")              \
	X(RECORD_MALFORMED, "record_malformed", "A record is shorter than its fields")             \
	X(LANES_OMITTED, "lanes_omitted", "An optics record has more than 16 lanes")               \
	X(SET_MALFORMED, "set_malformed", "A set's length does not fit its message")               \
	X(SET_UNKNOWN, "set_unknown", "The set has a reserved id")                                 \
	X(TEMPLATE_MALFORMED, "template_malformed", "A template is cut short or impossible")       \
	X(TEMPLATE_TOO_WIDE, "template_too_wide", "A template has too many variable fields")       \
	X(TEMPLATE_EXPIRED, "template_expired", "A template was not sent again in time")           \
	X(TEMPLATE_EVICTED, "template_evicted", "The table of templates was full")                 \
	X(TEMPLATE_MISSING, "template_missing", "A data set's template never came")                \
	X(BACKLOG_EVICTED, "backlog_evicted", "Too many data sets awaited templates")              \
	X(OPTION_EVICTED, "option_evicted", "The table of sampling rates and boot times was full") \
	X(DATAGRAMS_MISSED, "datagrams_missed",                                                    \
	  "An sFlow or NetFlow datagram never came, by the sequence numbers")                      \
	X(RECORDS_MISSED, "records_missed", "An IPFIX record never came, by the sequence numbers") \
	X(DATAGRAM_LATE, "datagram_late", "The datagram came after a later one, and was read")     \
	X(DATAGRAM_REPEATED, "datagram_repeated",                                                  \
	  "The datagram's number had been passed, and it was read")                                \
	X(EXPORTER_RESTARTED, "exporter_restarted", "An exporter began its sequence numbers anew") \
	X(STREAM_EVICTED, "stream_evicted", "The table of sequence numbers was full")              \
	X(TOTAL_EVICTED, "total_evicted",                                                          \
	  "The table of exported totals was full, so a flow may count again")

enum telemetry_loss {
#define X(symbol, name, help) LOSS_##symbol,
	TELEMETRY_LOSSES(X)
#undef X
	TELEMETRY_LOSS_COUNT
};

struct telemetry_losses {
	uint64_t counts[TELEMETRY_LOSS_COUNT];
};

const char *telemetry_loss_name(enum telemetry_loss loss);
const char *telemetry_loss_help(enum telemetry_loss loss);
