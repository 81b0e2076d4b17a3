/* The templates that exporters have sent. */
#pragma once

#include "common/telemetry/layout.h"
#include "common/telemetry/losses.h"

struct template_key {
	struct ip_address exporter;
	uint8_t format;
	uint16_t id;
	uint32_t domain;
	uint32_t port; /* the sender's */
};

static inline struct template_key template_key_of(const struct telemetry_origin *origin,
                                                  uint16_t id)
{
	return (struct template_key){origin->exporter, origin->format, id, origin->domain,
	                             origin->arrival.sender_port};
}

struct templates;

/* *losses must outlive it. Returns NULL if there is no memory. */
struct templates *templates_new(uint32_t capacity, uint64_t lifetime_ns,
                                struct telemetry_losses *losses);
/* Accepts NULL. */
void templates_free(struct templates *templates);

void templates_put(struct templates *templates, const struct template_key *key,
                   const struct layout *layout, uint64_t now_ns);
void templates_withdraw(struct templates *templates, const struct template_key *key);
/* Withdraws every options template, or every other one, of the key's sender and domain. */
void templates_withdraw_all(struct templates *templates, const struct template_key *key,
                            bool options);

/*
 * Returns the template that came from the key's port. Some exporters send their data from another
 * port, so failing that it returns the one that came last from any, or else NULL.
 */
const struct layout *templates_find(const struct templates *templates,
                                    const struct template_key *key, uint64_t now_ns);
void templates_expire(struct templates *templates, uint64_t now_ns);
