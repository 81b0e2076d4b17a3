#include "common/service/watchdog.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <systemd/sd-daemon.h>

#include "common/service/clock.h"
#include "common/service/log.h"

#define LOOKS_PER_TIMEOUT 8

struct heart {
	_Alignas(CACHE_LINE_BYTES) _Atomic(const char *) name; /* NULL marks a free place */
	atomic_bool has_beaten;
};

static struct {
	struct heart hearts[WATCHDOG_THREADS_MAX], overflow;
	atomic_bool running;
	uint64_t timeout_ns;
	pthread_key_t leaving;
	pthread_t thread;
	sem_t stop;
} dog;

static _Thread_local struct heart *own;

static void leave(void *heart)
{
	((struct heart *)heart)->name = NULL;
}

static struct heart *enrol(const char *name)
{
	for (struct heart *heart = dog.hearts; heart < dog.hearts + WATCHDOG_THREADS_MAX; heart++) {
		const char *none = NULL;

		if (atomic_compare_exchange_strong(&heart->name, &none, name)) {
			pthread_setspecific(dog.leaving, heart);
			return heart;
		}
	}
	return &dog.overflow;
}

void watchdog_beat(const char *name)
{
	if (!own && atomic_load_explicit(&dog.running, memory_order_acquire))
		own = enrol(name);
	if (own)
		atomic_store_explicit(&own->has_beaten, true, memory_order_relaxed);
}

static const char *find_stuck(void)
{
	for (struct heart *heart = dog.hearts; heart < dog.hearts + WATCHDOG_THREADS_MAX; heart++) {
		const char *name = heart->name;

		if (name && !heart->has_beaten)
			return name;
	}
	return NULL;
}

/* Returns the name of a thread that has not beaten since the last meal, or NULL. */
static const char *feed(void)
{
	const char *stuck = find_stuck();

	if (stuck)
		return stuck;
	for (struct heart *heart = dog.hearts; heart < dog.hearts + WATCHDOG_THREADS_MAX; heart++)
		heart->has_beaten = false;
	sd_notify(0, "WATCHDOG=1");
	return NULL;
}

/* Returns false when it is time to stop. */
static bool rest(void)
{
	uint64_t end_ns = clock_now_ns() + dog.timeout_ns / LOOKS_PER_TIMEOUT;
	struct timespec end = {.tv_sec = end_ns / NS_PER_S, .tv_nsec = end_ns % NS_PER_S};

	return sem_clockwait(&dog.stop, CLOCK_MONOTONIC, &end) != 0;
}

static void *watch(void *unused)
{
	pthread_setname_np(pthread_self(), "watchdog");
	for (unsigned misses = 0; rest();) {
		const char *stuck = feed();

		misses = stuck ? misses + 1 : 0;
		if (misses == LOOKS_PER_TIMEOUT / 2)
			log_warning("the %s thread makes no progress, so the watchdog goes unfed",
			            stuck);
	}
	return unused;
}

int watchdog_start(struct error *error)
{
	uint64_t timeout_us;

	if (sd_watchdog_enabled(0, &timeout_us) <= 0)
		return 0;
	dog.timeout_ns = timeout_us * NS_PER_US;
	if (sem_init(&dog.stop, 0, 0) || pthread_key_create(&dog.leaving, leave) ||
	    pthread_create(&dog.thread, NULL, watch, NULL))
		return error_set(error, EAGAIN, "cannot start a thread; raise the limit on tasks");
	dog.running = true;
	return 0;
}

void watchdog_stop(void)
{
	if (!atomic_exchange(&dog.running, false))
		return;
	sem_post(&dog.stop);
	pthread_join(dog.thread, NULL);
}
