#include "localizer/locate/suspects.h"

bool suspects_contain(const struct suspects *suspects, struct component component)
{
	for (uint32_t i = 0; i < suspects->count; i++)
		if (component_equal(suspects->list[i], component))
			return true;
	return false;
}

void suspects_add(struct suspects *suspects, struct component component)
{
	if (suspects->count < SUSPECTS_MAX && !suspects_contain(suspects, component))
		suspects->list[suspects->count++] = component;
}

bool suspects_within(const struct suspects *part, const struct suspects *whole)
{
	for (uint32_t i = 0; i < part->count; i++)
		if (!suspects_contain(whole, part->list[i]))
			return false;
	return true;
}

bool suspects_equal(const struct suspects *a, const struct suspects *b)
{
	return a->count == b->count && suspects_within(a, b);
}

bool suspects_have_link(const struct topology *topology, const struct suspects *suspects,
                        uint32_t link)
{
	for (uint32_t i = 0; i < suspects->count; i++)
		if (component_has_link(topology, suspects->list[i], link))
			return true;
	return false;
}

bool suspects_cover(const struct topology *topology, const struct suspects *suspects,
                    struct component component)
{
	for (uint32_t i = 0; i < component_n_links(topology, component); i++)
		if (!suspects_have_link(topology, suspects, component_link(topology, component, i)))
			return false;
	return true;
}

bool suspects_share_link(const struct topology *topology, const struct suspects *a,
                         const struct suspects *b)
{
	for (uint32_t i = 0; i < a->count; i++)
		for (uint32_t j = 0; j < component_n_links(topology, a->list[i]); j++)
			if (suspects_have_link(topology, b,
			                       component_link(topology, a->list[i], j)))
				return true;
	return false;
}

struct component suspect_of_link(const struct topology *topology, uint32_t link)
{
	struct component holders[COMPONENTS_PER_LINK];

	components_of_link(topology, link, holders);
	return holders[0];
}

bool suspects_next_link(const struct topology *topology, const struct suspects *suspects,
                        struct suspect_walk *walk)
{
	for (; walk->suspect < suspects->count; walk->suspect++, walk->next = 0) {
		if (walk->next < component_n_links(topology, suspects->list[walk->suspect])) {
			walk->link = component_link(topology, suspects->list[walk->suspect],
			                            walk->next++);
			return true;
		}
	}
	return false;
}
