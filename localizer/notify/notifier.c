#include "localizer/notify/notifier.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#include "common/service/clock.h"
#include "common/service/log.h"
#include "common/service/watchdog.h"
#include "localizer/notify/agenda_file.h"
#include "localizer/notify/courier.h"
#include "localizer/notify/letter.h"

#define IDLE_NS (50 * NS_PER_MS)
#define SAVE_INTERVAL_NS (250 * NS_PER_MS)
#define REVISIONS_PER_TURN 128
#define ALERTS_PER_POST 64
/* A briefer blind spot pages nobody. Its fault stays open for clear_after_s longer. */
#define BLIND_HOLD_NS (20 * NS_PER_S)
/* An alert outlasts this many resends, and a restart of the localizer. */
#define LEASE_RESENDS 10
#define LEASE_MIN_NS (600 * NS_PER_S)

struct notifier {
	const struct notifier_config *config;
	struct notifiers *all;
	struct letterhead head;
	struct courier courier;
	struct agenda agenda;
	char path[PATH_MAX + 64];
	uint64_t next_try_ns, next_resend_ns, next_save_ns;
	struct log_limit delivery_log, save_log;
	pthread_t thread;
	bool running;
	_Atomic uint64_t sent, failed, dropped, save_failures, queued, failures_in_a_row;
};

struct notifiers {
	struct fault_source source;
	atomic_bool stopping;
	unsigned count;
	struct notifier list[CONFIG_NOTIFIERS_MAX];
};

static uint64_t unix_now_ns(void)
{
	return clock_read_ns(CLOCK_REALTIME);
}

/* Returns false if more revisions may be waiting. */
static bool follow(struct notifier *notifier)
{
	const struct fault_source *source = &notifier->all->source;
	struct agenda *agenda = &notifier->agenda;
	bool reconciles = agenda_is_due(agenda, unix_now_ns());
	/* Taken first, so that whatever is newer than this list is among the revisions. */
	json_t *open = reconciles ? source->open_faults(source->context) : NULL;
	json_t *answer = source->revisions(source->context, agenda->cursor, REVISIONS_PER_TURN);
	json_t *revisions = json_object_get(answer, "events"), *fault;
	bool missed = json_is_true(json_object_get(answer, "missed"));
	uint64_t refused = agenda->refused;
	size_t i, count = json_array_size(revisions);

	json_array_foreach(revisions, i, fault)
		agenda_see(agenda, fault, unix_now_ns());
	if (answer)
		agenda->cursor = notice_number(answer, "next");
	if (open && answer && count < REVISIONS_PER_TURN)
		agenda_reconcile(agenda, open, revisions, unix_now_ns());
	agenda->behind |= missed;
	notifier->dropped += agenda->refused - refused;
	json_decref(open);
	json_decref(answer);
	return count < REVISIONS_PER_TURN;
}

static void save(struct notifier *notifier)
{
	struct error error;

	if (!notifier->agenda.changed)
		return;
	notifier->next_save_ns = clock_now_ns() + SAVE_INTERVAL_NS;
	if (agenda_save(&notifier->agenda, notifier->path, &error) == 0)
		return;
	notifier->save_failures++;
	log_limited(&notifier->save_log,
	            "notifier %s: %s; it goes on, but a restart may repeat notices",
	            notifier->config->name, error.text);
}

/* Takes the letter. Returns false if it is to be sent again. */
static bool post(struct notifier *notifier, json_t *letter, size_t n_notices)
{
	const char *name = notifier->config->name;
	struct error problem;
	enum delivery delivery = courier_post(&notifier->courier, letter, &problem);

	if (delivery == DELIVERY_FAILED && notifier->all->stopping)
		return false;
	if (delivery == DELIVERY_FAILED) {
		notifier->failed++;
		notifier->next_try_ns =
			clock_now_ns() +
			courier_pause_ns(&notifier->courier, ++notifier->failures_in_a_row);
		log_limited(&notifier->delivery_log, "notifier %s: %s; it will try again", name,
		            problem.text);
		return false;
	}
	if (delivery == DELIVERY_REJECTED) {
		notifier->failed++;
		notifier->dropped += n_notices;
		log_limited(&notifier->delivery_log,
		            "notifier %s: %s, so the message is dropped; check what it expects",
		            name, problem.text);
	} else {
		notifier->sent += n_notices;
		if (notifier->failures_in_a_row)
			log_info("notifier %s: the receiver answers again", name);
	}
	notifier->failures_in_a_row = 0;
	agenda_done(&notifier->agenda, n_notices);
	return true;
}

/* Alertmanager keeps alerts only in memory, and only for their lease. */
static void remind(struct notifier *notifier)
{
	if (clock_now_ns() >= notifier->next_resend_ns &&
	    post(notifier,
	         alertmanager_reminder(&notifier->head, notifier->agenda.firing, unix_now_ns()), 0))
		notifier->next_resend_ns = clock_now_ns() + notifier->config->resend_ns;
}

/* Returns true if it took notices off the queue. */
static bool deliver(struct notifier *notifier)
{
	const json_t *queue = notifier->agenda.queue;
	size_t count = MIN_OF(json_array_size(queue), ALERTS_PER_POST);

	if (clock_now_ns() < notifier->next_try_ns)
		return false;
	if (notifier->config->type == NOTIFIER_WEBHOOK)
		return count &&
		       post(notifier, webhook_letter(&notifier->head, json_array_get(queue, 0)), 1);
	if (count)
		return post(notifier,
		            alertmanager_letter(&notifier->head, queue, count, unix_now_ns()),
		            count);
	remind(notifier);
	return false;
}

static void *run(void *context)
{
	struct notifier *notifier = context;

	prctl(PR_SET_NAME, "notifier");
	while (!notifier->all->stopping) {
		bool caught_up = follow(notifier);

		watchdog_beat("notifier");
		notifier->queued = json_array_size(notifier->agenda.queue);
		if (clock_now_ns() >= notifier->next_save_ns)
			save(notifier);
		/* A later revision may silence what is in the queue. */
		if (caught_up && !deliver(notifier))
			clock_sleep_ns(IDLE_NS);
	}
	save(notifier);
	return NULL;
}

static int start(struct notifier *notifier, const struct config *config, struct error *error)
{
	const struct notifier_config *own = notifier->config;

	notifier->head = (struct letterhead){config->api.url, own->labels,
	                                     MAX_OF(LEASE_MIN_NS, LEASE_RESENDS * own->resend_ns)};
	snprintf(notifier->path, sizeof(notifier->path), "%s/notifier-%s.json", config->state_dir,
	         own->name);
	if (agenda_init(&notifier->agenda,
	                own->critical_only ? SEVERITY_CRITICAL : SEVERITY_WARNING))
		return error_set(error, ENOMEM, "out of memory");
	notifier->agenda.hold_ns = BLIND_HOLD_NS + config->clear_after_ns;
	/* Without a file it leaves the past alone, and begins with the faults that are open. */
	notifier->agenda.cursor = notifier->all->source.latest(notifier->all->source.context);
	notifier->agenda.changed = true;
	if (courier_init(&notifier->courier, own, &notifier->all->stopping, error) ||
	    agenda_load(&notifier->agenda, notifier->path, error))
		return -EINVAL;
	notifier->running = pthread_create(&notifier->thread, NULL, run, notifier) == 0;
	return notifier->running ? 0 : error_set(error, EAGAIN, "cannot start its thread");
}

struct notifiers *notifiers_start(const struct config *config, struct fault_source source,
                                  struct error *error)
{
	struct notifiers *all = calloc(1, sizeof(*all));

	if (!all) {
		error_format(error, "out of memory");
		return NULL;
	}
	all->source = source;
	while (all->count < config->notify.n_notifiers) {
		struct notifier *notifier = &all->list[all->count];

		notifier->config = &config->notify.notifiers[all->count++];
		notifier->all = all;
		if (start(notifier, config, error) == 0)
			continue;
		error_prefix(error, "notifier %s", notifier->config->name);
		notifiers_stop(all);
		return NULL;
	}
	return all;
}

void notifiers_stop(struct notifiers *notifiers)
{
	if (!notifiers)
		return;
	notifiers->stopping = true;
	for (unsigned i = 0; i < notifiers->count; i++) {
		struct notifier *notifier = &notifiers->list[i];

		if (notifier->running)
			pthread_join(notifier->thread, NULL);
		courier_fini(&notifier->courier);
		agenda_fini(&notifier->agenda);
	}
	free(notifiers);
}

int notifiers_check(const struct config *config, struct error *error)
{
	int status = 0;

	for (unsigned i = 0; status == 0 && i < config->notify.n_notifiers; i++) {
		struct courier courier;

		status = courier_init(&courier, &config->notify.notifiers[i], NULL, error);
		courier_fini(&courier);
		if (status)
			error_prefix(error, "notifiers[%u]", i);
	}
	return status;
}

size_t notifiers_view(const struct notifiers *notifiers,
                      struct notifier_view views[CONFIG_NOTIFIERS_MAX])
{
	for (unsigned i = 0; i < notifiers->count; i++) {
		const struct notifier *it = &notifiers->list[i];

		views[i] = (struct notifier_view){
			it->config->name,
			{{"failing", "1 while the receiver cannot be reached",
		          it->failures_in_a_row > 0, true},
		         {"queued", "Notices that wait", it->queued, true},
		         {"sent", "Notices that the receiver took", it->sent, false},
		         {"failed", "Posts that the receiver did not take", it->failed, false},
		         {"dropped", "Notices that were rejected or found the queue full",
		          it->dropped, false},
		         {"save_failures", "Times that the queue could not be saved",
		          it->save_failures, false}}};
	}
	return notifiers->count;
}
