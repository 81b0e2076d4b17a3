#include "localizer/advise/trail.h"

#include "common/base/random.h"
#include "common/base/units.h"

/* Never 0, which is an empty place. */
static uint16_t digest_of(const struct way *way)
{
	uint64_t digest = 0;

	for (uint32_t i = 0; i < way->n_links; i++)
		digest = random_mix(digest + way->links[i] + 1);
	return (uint16_t)digest | 1;
}

bool trail_has(const struct trail *trail, const struct way *way)
{
	uint16_t digest = digest_of(way);

	for (unsigned i = 0; i < TRAIL_WAYS; i++)
		if (trail->digests[i] == digest)
			return true;
	return false;
}

void trail_note_move(struct trail *trail, const struct way *from, uint64_t now_ns)
{
	trail->rests_until_ns = now_ns + TRAIL_REST_NS;
	memmove(trail->digests + 1, trail->digests, (TRAIL_WAYS - 1) * sizeof(*trail->digests));
	trail->digests[0] = digest_of(from);
}
