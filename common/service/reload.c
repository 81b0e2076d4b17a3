#include "common/service/reload.h"

#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <systemd/sd-daemon.h>

#include "common/service/clock.h"
#include "common/service/config_changes.h"
#include "common/service/log.h"

/* Unlike SIGHUP it is queued, so each sender gets an answer: the same signal with a status. */
#define SIGNAL_REQUEST SIGRTMIN
#define ANSWER_WAIT_S 80
#define POLL_NS (5 * NS_PER_MS)

static struct {
	struct reload_source source;
	struct config **config;
	pthread_t thread;
	atomic_bool running, allowed;
	/* The main loop writes the problem, and then takes this back to NULL. */
	_Atomic(struct config *) waiting;
	struct error problem;
	pthread_mutex_t lock; /* for the outcome */
	struct reload_outcome outcome;
} reloader = {.lock = PTHREAD_MUTEX_INITIALIZER};

static sigset_t signals(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGHUP);
	sigaddset(&set, SIGNAL_REQUEST);
	return set;
}

void reload_block_signals(void)
{
	sigset_t set = signals();

	pthread_sigmask(SIG_BLOCK, &set, NULL);
}

int reload_serve(reload_fn *apply, void *context, struct error *error)
{
	const struct config *next = atomic_load_explicit(&reloader.waiting, memory_order_acquire);
	int status = 0;

	if (!next)
		return 0;
	if (apply(context, next, &reloader.problem) == 0)
		reloader.problem.text[0] = '\0';
	else
		status = apply(context, *reloader.config, error);
	/* A service that is left halfway may use either configuration until it has stopped. */
	if (!status)
		reloader.waiting = NULL;
	return status;
}

static bool hand_over(struct config *next, struct error *problem)
{
	reloader.waiting = next;
	while (reloader.waiting && reloader.running)
		clock_sleep_ns(POLL_NS);
	if (reloader.waiting)
		error_format(problem, "the service is stopping");
	else
		*problem = reloader.problem;
	return !problem->text[0];
}

static void publish(bool applied, const struct error *problem)
{
	struct reload_outcome *outcome = &reloader.outcome;

	pthread_mutex_lock(&reloader.lock);
	outcome->applied += applied;
	outcome->refused += !applied;
	outcome->at_ns = clock_to_unix_ns(clock_now_ns());
	outcome->problem = applied ? (struct error){""} : *problem;
	pthread_mutex_unlock(&reloader.lock);
	if (applied)
		log_info("reloaded");
	else
		log_error("reload refused, and the old configuration stays: %s", problem->text);
	if (reloader.running)
		sd_notifyf(0, "READY=1\nSTATUS=%s%s",
		           applied ? "Reloaded" : "Reload refused: ", applied ? "" : problem->text);
}

static bool reload(void)
{
	struct config *old = *reloader.config;
	struct error problem;

	sd_notify(0, "RELOADING=1");

	struct config *next = reloader.source.load(reloader.source.context, &problem);
	bool applied = next && !config_check_changes(old->document, next->document, &problem) &&
	               hand_over(next, &problem);

	if (applied)
		*reloader.config = next;
	config_free(applied ? old : next);
	publish(applied, &problem);
	malloc_trim(0);
	return applied;
}

static void *attend(void *unused)
{
	sigset_t set = signals();
	siginfo_t request;

	pthread_setname_np(pthread_self(), "reload");
	while (reloader.running && !reloader.allowed)
		clock_sleep_ns(POLL_NS);
	while (reloader.running) {
		if (sigwaitinfo(&set, &request) < 0 || !reloader.running)
			continue;

		union sigval status = {.sival_int = reload() ? 0 : EINVAL};

		if (request.si_signo == SIGNAL_REQUEST && request.si_code == SI_QUEUE)
			sigqueue(request.si_pid, SIGNAL_REQUEST, status);
	}
	return unused;
}

int reload_start(struct reload_source source, struct config **config, struct error *error)
{
	reloader.source = source;
	reloader.config = config;
	reloader.running = true;
	if (pthread_create(&reloader.thread, NULL, attend, NULL) == 0)
		return 0;
	reloader.running = false;
	return error_set(error, EAGAIN, "cannot start a thread; raise the limit on tasks");
}

void reload_allow(void)
{
	reloader.allowed = true;
}

void reload_stop(void)
{
	if (!atomic_exchange(&reloader.running, false))
		return;
	pthread_kill(reloader.thread, SIGHUP);
	pthread_join(reloader.thread, NULL);
}

struct reload_outcome reload_outcome(void)
{
	pthread_mutex_lock(&reloader.lock);

	struct reload_outcome outcome = reloader.outcome;

	pthread_mutex_unlock(&reloader.lock);
	return outcome;
}

int reload_request(pid_t pid, struct error *error)
{
	sigset_t set = signals();
	siginfo_t answer;

	reload_block_signals();
	if (sigqueue(pid, SIGNAL_REQUEST, (union sigval){0}))
		return error_set(error, EIO, "cannot signal process %d: %s", pid, strerror(errno));
	for (unsigned second = 0; second < ANSWER_WAIT_S; second++) {
		if (sigtimedwait(&set, &answer, &(struct timespec){.tv_sec = 1}) ==
		            SIGNAL_REQUEST &&
		    answer.si_pid == pid)
			return answer.si_value.sival_int
			               ? error_set(
						 error, EINVAL,
						 "process %d refused the reload; its log says why",
						 pid)
			               : 0;
		if (kill(pid, 0))
			return error_set(error, ESRCH, "process %d ended; see its log", pid);
	}
	return error_set(error, ETIMEDOUT, "process %d has not answered in %d s; see its log", pid,
	                 ANSWER_WAIT_S);
}
