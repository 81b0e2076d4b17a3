#include "localizer/store/live_pairs.h"

#include <pthread.h>
#include <stdlib.h>

#define EXPIRE_EVERY_NS (100 * NS_PER_MS)
#define EXPIRE_PAIRS 8192

struct live_pairs {
	pthread_rwlock_t lock;
	struct heard *heard;
	uint64_t expired_ns;
};

struct live_pairs *live_pairs_new(const struct topology *topology, uint32_t max_pairs)
{
	struct live_pairs *pairs = malloc(sizeof(*pairs));

	if (!pairs)
		return NULL;
	*pairs = (struct live_pairs){.lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP,
	                             .heard = heard_new(topology, max_pairs)};
	if (pairs->heard)
		return pairs;
	free(pairs);
	return NULL;
}

void live_pairs_free(struct live_pairs *pairs)
{
	if (pairs)
		heard_free(pairs->heard);
	free(pairs);
}

void live_pairs_see(struct live_pairs *pairs, const struct flow_record *record)
{
	pthread_rwlock_wrlock(&pairs->lock);
	heard_add(pairs->heard, record);
	pthread_rwlock_unlock(&pairs->lock);
}

void live_pairs_tick(struct live_pairs *pairs, uint64_t now_ns)
{
	if (elapsed_ns(now_ns, pairs->expired_ns) < EXPIRE_EVERY_NS)
		return;
	pairs->expired_ns = now_ns;
	pthread_rwlock_wrlock(&pairs->lock);
	heard_expire(pairs->heard, now_ns, EXPIRE_PAIRS);
	pthread_rwlock_unlock(&pairs->lock);
}

const struct heard *live_pairs_lock(struct live_pairs *pairs)
{
	pthread_rwlock_rdlock(&pairs->lock);
	return pairs->heard;
}

void live_pairs_unlock(struct live_pairs *pairs)
{
	pthread_rwlock_unlock(&pairs->lock);
}
