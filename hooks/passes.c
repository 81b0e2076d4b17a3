#include "hooks/passes.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "common/base/text.h"

struct task {
	struct visit visit;
	struct plan plan;
	struct error error;
	int status;
};

struct pass {
	const struct hook *hook;
	struct task *tasks;
	size_t n_tasks;
	int (*work)(struct pass *pass, struct task *task);
	atomic_size_t next, script_bytes;
	atomic_bool refused;
};

FILE *plan_begin_step(struct plan *plan, const char *const *words, struct error *error)
{
	struct step *step = &plan->steps[plan->n_steps];
	FILE *script = open_memstream(&step->script, &step->length);

	step->words = words;
	if (!script)
		error_format(error, "out of memory");
	return script;
}

int plan_end_step(struct plan *plan, FILE *script, struct error *error)
{
	struct step *step = &plan->steps[plan->n_steps];
	bool failed = ferror(script);

	failed |= fclose(script) != 0;
	if (!failed && step->length)
		plan->n_steps++;
	else
		free(step->script);
	return failed ? error_set(error, ENOMEM, "out of memory") : 0;
}

static int plan_switch(struct pass *pass, struct task *task)
{
	if (pass->refused)
		return 0;

	int status = pass->hook->plan(&task->visit, &task->plan, &task->error);

	for (size_t i = 0; i < task->plan.n_steps; i++)
		pass->script_bytes += task->plan.steps[i].length;
	if (!status && pass->script_bytes > PASSES_SCRIPT_BYTES_MAX)
		status = error_set(&task->error, E2BIG,
		                   "the order needs more commands than the limit of %u MiB",
		                   PASSES_SCRIPT_BYTES_MAX >> 20);
	if (status)
		pass->refused = true;
	return status;
}

/* One switch's failure does not stop the others, so that an undo gets as far as it can. */
static int change_switch(struct pass *pass, struct task *task)
{
	for (size_t i = 0; i < task->plan.n_steps; i++) {
		const struct step *step = &task->plan.steps[i];
		int status =
			runner_run(&task->visit, step->words, step->script, NULL, &task->error);

		if (status)
			return status;
	}
	return pass->hook->confirm ? pass->hook->confirm(&task->visit, &task->error) : 0;
}

static int print_switch(struct pass *pass, struct task *task)
{
	(void)pass;
	for (size_t i = 0; i < task->plan.n_steps; i++) {
		fputs("# ", stdout);
		if (runner_print(&task->visit, task->plan.steps[i].words, stdout, &task->error))
			return -EINVAL;
		fputs(task->plan.steps[i].script, stdout);
	}
	return fflush(stdout) ? error_set(&task->error, EIO, "cannot write the commands") : 0;
}

static void *take_tasks(void *context)
{
	struct pass *pass = context;

	for (size_t i; (i = pass->next++) < pass->n_tasks;)
		pass->tasks[i].status = pass->work(pass, &pass->tasks[i]);
	return NULL;
}

static bool all_succeeded(const struct pass *pass, struct error *error)
{
	size_t failures = 0;

	for (const struct task *task = pass->tasks; task < pass->tasks + pass->n_tasks; task++)
		if (task->status && !failures++)
			error_format(error, "%s: %s", task->visit.node->name, task->error.text);
	if (failures > 1)
		text_append(error->text, sizeof(error->text), " (and %zu more)", failures - 1);
	return !failures;
}

/* This thread works too, so a pass ends even if no other can be started. */
static bool run_pass(struct pass *pass, int (*work)(struct pass *, struct task *), unsigned jobs,
                     struct error *error)
{
	pthread_t threads[PASSES_JOBS_MAX];
	size_t started = 0;

	pass->work = work;
	pass->next = 0;
	while (started + 1 < jobs && started + 1 < pass->n_tasks &&
	       pthread_create(&threads[started], NULL, take_tasks, pass) == 0)
		started++;
	take_tasks(pass);
	while (started)
		pthread_join(threads[--started], NULL);
	return all_succeeded(pass, error);
}

static enum outcome run_passes(struct pass *pass, const struct passes_options *options,
                               struct error *error)
{
	if (!run_pass(pass, plan_switch, options->jobs, error))
		return OUTCOME_REFUSED;
	if (options->dry_run)
		return run_pass(pass, print_switch, 1, error) ? OUTCOME_DONE : OUTCOME_REFUSED;
	return run_pass(pass, change_switch, options->jobs, error) ? OUTCOME_DONE : OUTCOME_FAILED;
}

enum outcome passes_run(const struct hook *hook, const struct order *order,
                        const struct passes_options *options, struct error *error)
{
	struct task *tasks = calloc(order->n_switches + 1, sizeof(*tasks));
	struct pass pass = {.hook = hook, .tasks = tasks, .n_tasks = order->n_switches};

	if (!tasks) {
		error_format(error, "out of memory");
		return OUTCOME_REFUSED;
	}
	for (size_t i = 0; i < pass.n_tasks; i++)
		tasks[i].visit = (struct visit){order, &order->switches[i], options->runner};

	enum outcome outcome = run_passes(&pass, options, error);

	for (size_t i = 0; i < pass.n_tasks; i++)
		for (size_t step = 0; step < tasks[i].plan.n_steps; step++)
			free(tasks[i].plan.steps[step].script);
	free(tasks);
	return outcome;
}
