#include "localizer/locate/blips.h"

struct blip *blips_find(struct blips *blips, const struct topology *topology,
                        const struct suspects *suspects, uint64_t now_ns)
{
	for (struct blip *blip = blips->places; blip < blips->places + BLIPS_MAX; blip++)
		if (blip->count && now_ns < blip->noted_ns + BLIP_MEMORY_NS &&
		    suspects_share_link(topology, &blip->suspects, suspects))
			return blip;
	return NULL;
}

static struct blip *stalest(struct blips *blips)
{
	struct blip *found = blips->places;

	for (struct blip *blip = blips->places; blip < blips->places + BLIPS_MAX; blip++)
		if (blip->noted_ns < found->noted_ns)
			found = blip;
	return found;
}

/* A brief outage may show in one direction only, so a cable outranks its own links. */
static void narrow(const struct topology *topology, struct suspects *known,
                   const struct suspects *fresh)
{
	struct suspects common = {0};

	for (const struct component *old = known->list; old < known->list + known->count; old++) {
		for (const struct component *new = fresh->list; new < fresh->list + fresh->count;
		     new ++) {
			if (component_equal(*old, *new) ||
			    (old->type == COMPONENT_CABLE &&
			     new->type ==
			             COMPONENT_LINK &&component_has_link(topology, *old, new->id)))
				suspects_add(&common, *old);
			else if (old->type == COMPONENT_LINK && new->type == COMPONENT_CABLE &&
			         component_has_link(topology, *new, old->id))
				suspects_add(&common, *new);
		}
	}
	*known = common.count ? common : *fresh;
}

struct blip *blips_add(struct blips *blips, const struct topology *topology,
                       const struct suspects *suspects, uint64_t began_ns, uint64_t now_ns)
{
	struct blip *blip = blips_find(blips, topology, suspects, now_ns);

	if (!blip) {
		blip = stalest(blips);
		*blip = (struct blip){.suspects = *suspects, .first_ns = began_ns};
	}
	narrow(topology, &blip->suspects, suspects);
	blip->count += began_ns >= blip->noted_ns;
	blip->noted_ns = now_ns;
	return blip;
}
