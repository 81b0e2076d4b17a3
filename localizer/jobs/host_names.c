#include "localizer/jobs/host_names.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* An address is never cut at its first dot. */
static size_t short_length(const char *name)
{
	return name[strspn(name, "0123456789.")] ? strcspn(name, ".") : strlen(name);
}

static int compare_short(const char *a, const char *b)
{
	size_t a_length = short_length(a), b_length = short_length(b);

	if (a_length != b_length)
		return a_length < b_length ? -1 : 1;
	return strncasecmp(a, b, a_length);
}

static int compare_nodes(const void *a, const void *b, void *context)
{
	const struct node *nodes = ((const struct host_names *)context)->topology->nodes;

	return compare_short(nodes[*(const uint32_t *)a].name, nodes[*(const uint32_t *)b].name);
}

static bool build_index(struct host_names *names)
{
	uint32_t count = names->topology->n_nodes;

	names->by_short_name = calloc(count + 1, sizeof(uint32_t));
	if (!names->by_short_name)
		return false;
	for (uint32_t node = 0; node < count; node++)
		names->by_short_name[node] = node;
	qsort_r(names->by_short_name, count, sizeof(uint32_t), compare_nodes, names);
	return true;
}

static const char *name_at(const struct host_names *names, uint32_t place)
{
	return names->topology->nodes[names->by_short_name[place]].name;
}

static uint32_t first_alike(const struct host_names *names, const char *name)
{
	uint32_t low = 0, high = names->topology->n_nodes;

	while (low < high) {
		uint32_t middle = low + (high - low) / 2;

		if (compare_short(name_at(names, middle), name) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Of names with one short form. Those in two different domains do not match at all. */
static unsigned likeness(const char *a, const char *b)
{
	if (strcasecmp(a, b) == 0)
		return 2;
	return !a[short_length(a)] || !b[short_length(b)];
}

uint32_t host_names_find(struct host_names *names, const char *name, uint32_t *rival)
{
	uint32_t found = topology_find_node(names->topology, name);
	unsigned best = 0;

	*rival = NONE;
	if (found != NONE || (!names->by_short_name && !build_index(names)))
		return found;
	for (uint32_t place = first_alike(names, name);
	     place < names->topology->n_nodes && compare_short(name_at(names, place), name) == 0;
	     place++) {
		unsigned score = likeness(name_at(names, place), name);

		if (score > best) {
			best = score;
			found = names->by_short_name[place];
			*rival = NONE;
		} else if (score && score == best) {
			*rival = names->by_short_name[place];
		}
	}
	return found;
}

void host_names_fini(struct host_names *names)
{
	free(names->by_short_name);
}
