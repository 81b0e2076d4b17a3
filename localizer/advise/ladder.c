#include "localizer/advise/ladder.h"

#include <errno.h>
#include <stdlib.h>

int ladder_init(struct ladder *ladder, const struct topology *topology)
{
	uint32_t count = 0;

	*ladder =
		(struct ladder){.topology = topology,
	                        .tiers = routes_tiers(topology),
	                        .first_uplink = calloc(topology->n_switches + 1, sizeof(uint32_t)),
	                        .uplinks = calloc(topology->n_links / 2 + 1, sizeof(uint32_t))};
	if (!ladder->tiers || !ladder->first_uplink || !ladder->uplinks)
		return -ENOMEM;
	for (uint32_t id = 0; id < topology->n_switches; id++) {
		const struct node *node = &topology->nodes[id];

		for (uint32_t link = node->first_link; link < node->first_link + node->n_links;
		     link++)
			if (topology->links[link].nic == NONE &&
			    ladder->tiers[topology->links[link].to] > ladder->tiers[id])
				ladder->uplinks[count++] = link;
		ladder->first_uplink[id + 1] = count;
		ladder->n_switch_links += node->n_links;
	}
	return 0;
}

void ladder_fini(struct ladder *ladder)
{
	free(ladder->tiers);
	free(ladder->first_uplink);
	free(ladder->uplinks);
}
