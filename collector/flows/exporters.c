#include "collector/flows/exporters.h"

#include <errno.h>
#include <stdlib.h>

#include "common/base/random.h"
#include "common/base/units.h"

#define WAYS 16

int exporters_init(struct exporters *exporters, uint32_t capacity, uint64_t seed)
{
	capacity = round_up_pow2(CLAMP(capacity, WAYS, EXPORTERS_MAX));
	*exporters = (struct exporters){calloc(capacity, sizeof(*exporters->places)), capacity - 1,
	                                seed, 0};
	return exporters->places ? 0 : -ENOMEM;
}

void exporters_fini(struct exporters *exporters)
{
	free(exporters->places);
}

static struct exporter *find_place(struct exporters *exporters, const struct ip_address *address,
                                   uint64_t hash)
{
	struct exporter *first = &exporters->places[hash * WAYS & exporters->mask], *oldest = first;

	for (struct exporter *place = first; place < first + WAYS; place++) {
		if (memcmp(&place->address, address, sizeof(*address)) == 0)
			return place;
		if (!place->address.version) {
			place->address = *address;
			return place;
		}
		oldest = place->last_ns < oldest->last_ns ? place : oldest;
	}
	exporters->evicted++;
	oldest->generation++;
	oldest->address = *address;
	return oldest;
}

struct exporter_number exporters_find(struct exporters *exporters, const struct ip_address *address,
                                      uint64_t now_ns)
{
	uint64_t words[2];

	memcpy(words, address->bytes, sizeof(words));

	uint64_t hash =
		random_mix(random_mix(words[0] ^ exporters->seed) + words[1]) + address->version;
	struct exporter *place = find_place(exporters, address, hash);

	place->last_ns = now_ns;
	return (struct exporter_number){hash, place - exporters->places, place->generation};
}
