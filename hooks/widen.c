#include "hooks/widen.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static int by_addresses(const void *a, const void *b)
{
	const struct order_pin *x = a, *y = b;
	int by_source = memcmp(&x->src, &y->src, sizeof(x->src));

	return by_source ? by_source : memcmp(&x->dst, &y->dst, sizeof(x->dst));
}

static int refuse(const struct order_switch *node, const struct order_pin *one,
                  const struct order_pin *other, struct error *error)
{
	char src[PREFIX_TEXT_SIZE], dst[PREFIX_TEXT_SIZE];

	prefix_address_text(&one->src, src);
	prefix_address_text(&one->dst, dst);
	return error_set(error, ENOTSUP,
	                 "%s: flows from %s to %s are pinned to both %s and %s, which their "
	                 "addresses cannot tell apart; use faultline-hook-linux",
	                 node->name, src, dst, one->port, other->port);
}

static int widen_switch(struct order_switch *node, struct error *error)
{
	struct order_pin *pins = node->pins;
	size_t kept = 0;

	qsort(pins, node->n_pins, sizeof(*pins), by_addresses);
	for (size_t i = 0; i < node->n_pins; i++) {
		struct order_pin pin = {
			.src = pins[i].src, .dst = pins[i].dst, .port = pins[i].port};

		if (!kept || by_addresses(&pins[kept - 1], &pin) != 0)
			pins[kept++] = pin;
		else if (strcmp(pins[kept - 1].port, pin.port) != 0)
			return refuse(node, &pins[kept - 1], &pin, error);
	}
	node->n_pins = kept;
	return 0;
}

int widen_pins(struct order *order, struct error *error)
{
	for (size_t i = 0; i < order->n_switches; i++)
		if (order->switches[i].n_pins && widen_switch(&order->switches[i], error))
			return -ENOTSUP;
	return 0;
}
