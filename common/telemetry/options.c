#include "common/telemetry/options.h"

enum subject {
	RATE_OF_SAMPLER,
	RATE_OF_INTERFACE,
	RATE_OF_ALL,
	BOOT_TIME
};

struct option_key {
	struct ip_address exporter;
	uint8_t format, subject;
	bool any_domain;
	uint32_t domain;
	uint64_t id; /* of the sampler or the interface */
};

struct option {
	struct option_key key;
	uint64_t value;
};

struct cache *options_new(uint32_t capacity)
{
	return cache_new(capacity, sizeof(struct option_key), sizeof(struct option));
}

static struct option_key key_of(const struct telemetry_origin *origin, enum subject subject,
                                uint64_t id, bool any_domain)
{
	return (struct option_key){origin->exporter,
	                           origin->format,
	                           subject,
	                           any_domain,
	                           any_domain ? 0 : origin->domain,
	                           id};
}

/* A chassis may send its options in one domain and its line cards' flows in others. */
static void put(struct cache *options, const struct telemetry_origin *origin, enum subject subject,
                uint64_t id, uint64_t value, struct telemetry_losses *losses)
{
	for (int any_domain = 0; value && any_domain <= 1; any_domain++) {
		struct option_key key = key_of(origin, subject, id, any_domain);
		struct option *option =
			cache_put(options, &key, &losses->counts[LOSS_OPTION_EVICTED]);

		option->value = value;
	}
}

static uint64_t get(const struct cache *options, const struct telemetry_origin *origin,
                    enum subject subject, uint64_t id, bool any_domain)
{
	struct option_key key = key_of(origin, subject, id, any_domain);
	const struct option *option = cache_find(options, &key);

	return option ? option->value : 0;
}

static double probability(const struct values *values)
{
	union {
		uint64_t bits;
		double value;
	} wide = {values_number(values, FIELD_SAMPLING_PROBABILITY)};
	union {
		uint32_t bits;
		float value;
	} narrow = {wide.bits};

	return values->length[FIELD_SAMPLING_PROBABILITY] == 4 ? narrow.value : wide.value;
}

/* To the nearest whole number; 0 if it is no rate. */
static uint32_t one_in(double taken, double all)
{
	return taken > 0 && all >= taken && all / taken < UINT32_MAX ? (uint32_t)(all / taken + 0.5)
	                                                             : 0;
}

static uint32_t stated_rate(const struct values *values)
{
	double size = values_number(values, FIELD_SAMPLING_SIZE);
	double run = values_number(values, FIELD_PACKET_INTERVAL);
	uint64_t interval = values_number(values, FIELD_SAMPLING_INTERVAL);

	if (size > 0)
		return one_in(size, values_number(values, FIELD_SAMPLING_POPULATION));
	if (run > 0 && values_have(values, FIELD_PACKET_SPACE))
		return one_in(run, run + values_number(values, FIELD_PACKET_SPACE));
	if (values_have(values, FIELD_SAMPLING_PROBABILITY))
		return one_in(probability(values), 1);
	return one_in(1, interval ? interval : values_number(values, FIELD_SAMPLER_INTERVAL));
}

void options_learn(struct cache *options, const struct telemetry_origin *origin,
                   const struct values *record, struct telemetry_losses *losses)
{
	enum field scope = values_either(record, FIELD_SELECTOR,
	                                 values_either(record, FIELD_SAMPLER, FIELD_IN_INDEX));
	enum subject subject = scope == FIELD_IN_INDEX ? RATE_OF_INTERFACE : RATE_OF_SAMPLER;

	put(options, origin, values_have(record, scope) ? subject : RATE_OF_ALL,
	    values_number(record, scope), stated_rate(record), losses);
	put(options, origin, BOOT_TIME, 0, values_number(record, FIELD_BOOT_MS), losses);
}

uint32_t options_sampling_rate(const struct cache *options, const struct telemetry_origin *origin,
                               const struct values *flow)
{
	enum field sampler = values_either(flow, FIELD_SELECTOR, FIELD_SAMPLER);
	enum field interface =
		values_number(flow, FIELD_DIRECTION) ? FIELD_OUT_INDEX : FIELD_IN_INDEX;
	uint32_t rate = stated_rate(flow);

	for (int any_domain = 0; !rate && any_domain <= 1; any_domain++) {
		if (values_have(flow, sampler))
			rate = get(options, origin, RATE_OF_SAMPLER, values_number(flow, sampler),
			           any_domain);
		if (!rate && values_have(flow, interface))
			rate = get(options, origin, RATE_OF_INTERFACE,
			           values_number(flow, interface), any_domain);
		if (!rate)
			rate = get(options, origin, RATE_OF_ALL, 0, any_domain);
	}
	return rate;
}

uint64_t options_boot_unix_ms(const struct cache *options, const struct telemetry_origin *origin,
                              const struct values *flow)
{
	uint64_t boot_ms = values_number(flow, FIELD_BOOT_MS);

	return boot_ms ? boot_ms : get(options, origin, BOOT_TIME, 0, false);
}
