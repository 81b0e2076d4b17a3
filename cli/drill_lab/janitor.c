#include "cli/drill_lab/janitor.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lab/netns/lab.h"

#define WALK_FILES_MAX 8

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status;
	(void)type;
	(void)place;
	remove(path);
	return 0;
}

static _Noreturn void serve(const char *folder, int leash)
{
	struct error error;
	sigset_t all;
	char byte;

	/* What ends the drill may be sent to its whole group. */
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	setsid();
	while (read(leash, &byte, 1) > 0)
		continue;
	if (lab_down(folder, &error))
		fprintf(stderr, "faultline: %s\n", error.text);
	nftw(folder, remove_entry, WALK_FILES_MAX, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
	_exit(EXIT_SUCCESS);
}

static int hire(struct janitor *janitor, struct error *error)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC))
		return error_set(error, EIO, "cannot make a pipe: %m");

	pid_t pid = fork();

	if (pid == 0) {
		close(ends[1]);
		serve(janitor->folder, ends[0]);
	}
	if (pid < 0) {
		error_format(error, "cannot start a process: %m");
		close(ends[1]);
	} else {
		janitor->pid = pid;
		janitor->leash = ends[1];
	}
	close(ends[0]);
	return pid < 0 ? -EIO : 0;
}

int janitor_start(struct janitor *janitor, struct error *error)
{
	const char *parent = getenv("TMPDIR");

	if (!parent || !*parent)
		parent = "/tmp";
	snprintf(janitor->folder, sizeof(janitor->folder), "%s/faultline-drill.XXXXXX", parent);
	if (!mkdtemp(janitor->folder))
		return error_set(error, EIO, "cannot make a folder in %s: %m; set TMPDIR", parent);

	int status = hire(janitor, error);

	if (status)
		rmdir(janitor->folder);
	return status;
}

void janitor_finish(struct janitor *janitor)
{
	if (!janitor->pid)
		return;
	close(janitor->leash);
	while (waitpid(janitor->pid, NULL, 0) < 0 && errno == EINTR)
		continue;
	janitor->pid = 0;
}
