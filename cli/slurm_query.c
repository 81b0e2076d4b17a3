#include "cli/slurm_query.h"

#include <ctype.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/moment.h"

bool slurm_is_job_id(const char *text)
{
	return isdigit((unsigned char)text[0]) && !text[strspn(text, "0123456789_")];
}

/* The first line that a command prints, which the caller frees; or NULL. */
static char *first_line(const char *const *argv)
{
	posix_spawn_file_actions_t actions;
	char *line = NULL;
	size_t size = 0;
	int ends[2];
	pid_t child;

	if (pipe2(ends, O_CLOEXEC))
		return NULL;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);

	bool started =
		posix_spawnp(&child, argv[0], &actions, NULL, (char *const *)argv, environ) == 0;
	FILE *output = fdopen(ends[0], "r");

	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	if (output && getline(&line, &size, output) < 0) {
		free(line);
		line = NULL;
	}
	if (output)
		fclose(output);
	else
		close(ends[0]);
	if (started)
		waitpid(child, NULL, 0);
	return line;
}

/* Takes "hosts" or "hosts|end". A job that never ran has no hosts, or "None assigned". */
static bool read_line(char *line, struct slurm_job *job)
{
	size_t length = line ? strcspn(line, "|\n") : 0;

	if (length == 0 || memchr(line, ' ', length)) {
		free(line);
		return false;
	}
	*job = (struct slurm_job){.hosts = line};
	if (line[length] == '|')
		moment_scan(line + length + 1, MOMENT_LOCAL, &job->end_ns);
	line[length] = '\0';
	return true;
}

bool slurm_query(const char *id, struct slurm_job *job)
{
	const char *const queue[] = {"squeue", "-h", "-o", "%N", "-j", id, NULL};
	const char *const account[] = {"sacct", "-nXP", "-o", "NodeList,End", "-j", id, NULL};

	return read_line(first_line(queue), job) || read_line(first_line(account), job);
}
