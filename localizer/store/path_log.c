#include "localizer/store/path_log.h"

#include <pthread.h>
#include <stdlib.h>

struct logged_path {
	uint64_t number;
	bool gone;
	struct path_record record;
};

struct path_log {
	pthread_mutex_t lock;
	uint64_t count, counts[PATH_REASONS];
	struct logged_path rings[PATH_REASONS][PATHS_PER_REASON];
};

struct path_log *path_log_new(void)
{
	struct path_log *log = calloc(1, sizeof(*log));

	if (log)
		pthread_mutex_init(&log->lock, NULL);
	return log;
}

void path_log_free(struct path_log *log)
{
	free(log);
}

void path_log_add(struct path_log *log, const struct path_record *record)
{
	pthread_mutex_lock(&log->lock);
	log->rings[record->reason][log->counts[record->reason]++ % PATHS_PER_REASON] =
		(struct logged_path){.number = log->count++, .record = *record};
	pthread_mutex_unlock(&log->lock);
}

void path_log_translate(struct path_log *log, const struct translation *translation)
{
	pthread_mutex_lock(&log->lock);
	for (enum path_reason reason = 0; reason < PATH_REASONS; reason++) {
		for (size_t i = 0; i < MIN_OF(log->counts[reason], PATHS_PER_REASON); i++) {
			struct logged_path *path = &log->rings[reason][i];

			path->gone =
				path->gone || !translate_path_record(translation, &path->record);
		}
	}
	pthread_mutex_unlock(&log->lock);
}

static size_t copy_out(struct path_log *log, enum path_reason wanted, struct logged_path *paths)
{
	size_t count = 0;

	pthread_mutex_lock(&log->lock);
	for (enum path_reason reason = 0; reason < PATH_REASONS; reason++) {
		size_t held = MIN_OF(log->counts[reason], PATHS_PER_REASON);

		if (wanted != PATH_REASONS && wanted != reason)
			continue;
		for (size_t i = 0; i < held; i++)
			if (!log->rings[reason][i].gone)
				paths[count++] = log->rings[reason][i];
	}
	pthread_mutex_unlock(&log->lock);
	return count;
}

static int latest_first(const void *a, const void *b)
{
	const struct logged_path *first = a, *second = b;

	return (first->number < second->number) - (first->number > second->number);
}

json_t *path_log_list(struct path_log *log, const struct reporter *reporter,
                      enum path_reason reason, size_t offset, size_t limit, size_t *total)
{
	struct logged_path *paths = malloc(sizeof(*paths) * PATH_REASONS * PATHS_PER_REASON);

	*total = 0;
	if (!paths)
		return NULL;
	*total = copy_out(log, reason, paths);
	qsort(paths, *total, sizeof(*paths), latest_first);

	json_t *list = json_array();

	for (size_t i = offset; i < *total && i - offset < limit; i++)
		list = report_append(list, report_path(reporter, &paths[i].record, NULL));
	free(paths);
	return list;
}
