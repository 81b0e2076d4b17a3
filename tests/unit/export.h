/* A telemetry decoder that keeps what it says, and literal datagrams to feed it. */
#pragma once

#include <arpa/inet.h>
#include <stdio.h>

#include "common/telemetry/telemetry.h"
#include "tests/unit/literals.h"

#define KEPT_MAX 16
#define KEPT_TEXT_SIZE 64
#define MUTATIONS 20000

static struct {
	struct telemetry *telemetry;
	struct telemetry_losses losses;
	struct telemetry_arrival arrival;
	/* Of the last datagram. The records' pointers are void; texts and origins are copied. */
	unsigned n_traffic, n_counters;
	struct telemetry_traffic traffic[KEPT_MAX];
	struct telemetry_origin origins[KEPT_MAX];
	struct telemetry_counters counters;
	char cause[KEPT_TEXT_SIZE], place[KEPT_TEXT_SIZE], port_name[KEPT_TEXT_SIZE];
	uint64_t digest; /* of every byte that a record points to */
} rig;

static inline void keep_text(char text[KEPT_TEXT_SIZE], struct telemetry_text exported)
{
	for (uint32_t i = 0; i < exported.length; i++)
		rig.digest += exported.bytes[i];
	memset(text, 0, KEPT_TEXT_SIZE);
	if (exported.length)
		memcpy(text, exported.bytes, MIN_OF(exported.length, KEPT_TEXT_SIZE - 1));
}

static inline void keep_traffic(void *context, const struct telemetry_traffic *traffic)
{
	char header[KEPT_TEXT_SIZE];

	(void)context;
	keep_text(header, (struct telemetry_text){traffic->header.at, traffic->header.left});
	keep_text(rig.cause, traffic->drop_cause);
	keep_text(rig.place, traffic->drop_place);
	rig.origins[rig.n_traffic % KEPT_MAX] = *traffic->origin;
	rig.traffic[rig.n_traffic++ % KEPT_MAX] = *traffic;
}

static inline void keep_counters(void *context, const struct telemetry_counters *counters)
{
	(void)context;
	keep_text(rig.port_name, counters->port_name);
	rig.counters = *counters;
	rig.n_counters++;
}

static inline void rig_stop(void)
{
	telemetry_free(rig.telemetry);
	memset(&rig, 0, sizeof(rig));
}

static inline void rig_start_with(struct telemetry_limits limits)
{
	rig_stop();
	rig.arrival = (struct telemetry_arrival){
		.sender = {4, {192, 0, 2, 1}}, .sender_port = 50000, .now_ns = NS_PER_S};
	rig.telemetry = telemetry_new(
		&limits, &(struct telemetry_sink){keep_traffic, keep_counters, NULL}, &rig.losses);
	ck_assert_ptr_nonnull(rig.telemetry);
}

static inline void rig_start(void)
{
	rig_start_with(TELEMETRY_LIMITS);
}

static inline bool feed_bytes(const uint8_t *bytes, size_t captured, size_t sent)
{
	uint8_t *copy = bytes_copy(bytes, captured);

	rig.n_traffic = rig.n_counters = 0;
	rig.arrival.tag++;

	bool recognized =
		telemetry_read(rig.telemetry, &rig.arrival, cursor_over(copy, captured), sent);

	free(copy);
	return recognized;
}

static inline bool offer(const char *text)
{
	uint8_t bytes[DATAGRAM_MAX];
	size_t length = datagram_read(text, bytes);

	return feed_bytes(bytes, length, length);
}

/* Returns the number of records in a datagram that must be recognized. */
static inline unsigned feed(const char *text)
{
	ck_assert_msg(offer(text), "not recognized: %s", text);
	return rig.n_traffic + rig.n_counters;
}

/* But for those of sequence numbers, which the literal datagrams do not keep. */
static inline uint64_t all_losses(void)
{
	uint64_t sum = 0;

	for (enum telemetry_loss loss = 0; loss < LOSS_DATAGRAMS_MISSED; loss++)
		sum += rig.losses.counts[loss];
	return sum;
}

static inline void expect_only_loss(enum telemetry_loss loss, uint64_t count)
{
	ck_assert_msg(rig.losses.counts[loss] == count && all_losses() == count,
	              "%s is %lu, of %lu losses", telemetry_loss_name(loss),
	              rig.losses.counts[loss], all_losses());
}

static inline void expect_key(unsigned record, const char *expected)
{
	const struct observed *observed = &rig.traffic[record].observed;
	int family = observed->source.version == 6 ? AF_INET6 : AF_INET;
	char source[INET6_ADDRSTRLEN], destination[INET6_ADDRSTRLEN], key[128];

	ck_assert(record < rig.n_traffic && !observed->undecoded && observed->has_ports);
	snprintf(key, sizeof(key), "%s %s %u %u %u",
	         inet_ntop(family, observed->source.bytes, source, sizeof(source)),
	         inet_ntop(family, observed->destination.bytes, destination, sizeof(destination)),
	         observed->protocol, observed->source_port, observed->destination_port);
	ck_assert_str_eq(key, expected);
}

/* However early a capture ends, it gives no more records than a longer one, and blames no sender.
 */
static inline void expect_clean_cuts(const char *text, unsigned n_records)
{
	uint8_t bytes[DATAGRAM_MAX];
	size_t length = datagram_read(text, bytes);
	unsigned before = 0;

	for (size_t captured = 0; captured <= length; captured++) {
		rig_start_with((struct telemetry_limits){4, 4, 4, 4096, UINT64_MAX, UINT64_MAX, 4});

		bool recognized = feed_bytes(bytes, captured, length);

		expect_only_loss(LOSS_DATAGRAM_CUT, recognized && captured < length);
		ck_assert_uint_ge(rig.n_traffic + rig.n_counters, before);
		before = rig.n_traffic + rig.n_counters;
	}
	ck_assert_uint_eq(before, n_records);
}

/* What is turned away leaves no trace, and no datagram gives more records than it has bytes. */
static inline void feed_mutations(const char *text, uint64_t seed)
{
	uint8_t original[DATAGRAM_MAX], bytes[DATAGRAM_MAX];
	size_t length = datagram_read(text, original), fed = 0, records = 0;
	struct random random = {seed};
	unsigned n_recognized = 0;

	for (unsigned i = 0; i < MUTATIONS; i++) {
		uint64_t losses = all_losses();
		size_t captured = bytes_mutate(&random, memcpy(bytes, original, length), length);
		bool recognized = feed_bytes(bytes, captured, i % 2 ? length : captured);

		rig.arrival.now_ns += random_below(&random, NS_PER_S);
		n_recognized += recognized;
		fed += captured;
		records += rig.n_traffic + rig.n_counters;
		if (!recognized && (rig.n_traffic || rig.n_counters || all_losses() != losses))
			ck_abort_msg("mutation %u was turned away but had an effect", i);
	}
	ck_assert(records > MUTATIONS / 2 && records < fed);
	ck_assert(n_recognized > MUTATIONS / 2 && n_recognized < MUTATIONS);
}
