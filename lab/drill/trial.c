#include "lab/drill/trial.h"

#include <errno.h>
#include <stdlib.h>

const char *const mishap_names[] = {
	"dead-link",         "lossy-link", "congested-queue", "misplaced-rank", "telemetry-gap",
	"localizer-restart", NULL};

int trial_note_step(struct trial *trial, uint32_t job, uint64_t end_ns)
{
	struct trial_job *steps = &trial->jobs[job];

	if (steps->n_steps == TRIAL_STEPS_MAX)
		return 0;
	/* It is full whenever its count is a power of two. */
	if ((steps->n_steps & (steps->n_steps - 1)) == 0) {
		uint64_t *larger = reallocarray(steps->ends_ns, MAX_OF(2 * steps->n_steps, 1),
		                                sizeof(*larger));

		if (!larger)
			return -ENOMEM;
		steps->ends_ns = larger;
	}
	steps->ends_ns[steps->n_steps++] = end_ns;
	return 0;
}

void trial_fini(struct trial *trial)
{
	for (uint32_t i = 0; i < TRIAL_JOBS_MAX; i++)
		free(trial->jobs[i].ends_ns);
	*trial = (struct trial){0};
}
