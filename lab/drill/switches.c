#include "lab/drill/switches.h"

#include <errno.h>

static uint64_t key_of(uint32_t source, uint32_t destination, uint16_t port, uint32_t node)
{
	return random_mix((uint64_t)source << 32 | destination) ^ ((uint64_t)port << 32 | node);
}

int switch_rules_init(struct switch_rules *rules, const struct topology *topology,
                      struct intent *intent)
{
	uint32_t n_rules = intent->first_rule[topology->n_switches];

	*rules = (struct switch_rules){.topology = topology, .forwarding = intent->forwarding};
	intent->forwarding = NULL;
	if (intmap_init(&rules->pins, n_rules + 1))
		return -ENOMEM;
	for (const struct rule *rule = intent->rules; rule < intent->rules + n_rules; rule++) {
		const struct pin *pin = rule->pin;
		uint32_t link = pin->way.links[rule->hop];

		intmap_add(&rules->pins,
		           key_of(pin->name.source, pin->name.destination, pin->source_port,
		                  topology->links[link].from),
		           link);
	}
	return 0;
}

void switch_rules_fini(struct switch_rules *rules)
{
	forwarding_free(rules->forwarding);
	intmap_fini(&rules->pins);
	*rules = (struct switch_rules){0};
}

static uint32_t pick(const struct node *node, const uint8_t *weights, uint32_t hash)
{
	uint64_t total = 0;
	uint32_t link = node->first_link;

	for (uint32_t i = 0; i < node->n_links; i++)
		total += weights[link + i];
	for (uint64_t left = hash * total >> 32; left >= weights[link]; link++)
		left -= weights[link];
	return link;
}

uint32_t switch_rules_next_link(void *context, const struct training_flow *flow, uint32_t node,
                                uint32_t leaf, uint32_t hash)
{
	const struct switch_rules *rules = context;
	const struct forwarding *forwarding = rules->forwarding;

	if (!rules->topology)
		return NONE;

	uint32_t link = intmap_get(
		&rules->pins, key_of(flow->source, flow->destination, flow->source_port, node));

	if (link != NONE || !forwarding ||
	    !forwarding_is_unusual(forwarding, forwarding->leaf_index[leaf], node))
		return link;
	return pick(&rules->topology->nodes[node],
	            forwarding_weights(forwarding, forwarding->leaf_index[leaf]), hash);
}
