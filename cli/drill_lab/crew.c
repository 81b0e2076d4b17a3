#include "cli/drill_lab/crew.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/hook.h"
#include "common/base/text.h"
#include "lab/netns/folder.h"

#define EXIT_NOT_RUN 127
#define PATH_SIZE (PATH_MAX + 32)
#define LINE_SIZE 400
#define HOOK "faultline-hook-linux"

static const char *const names[CREW_MEMBERS] = {"faultline-localizer", "faultline-collector",
                                                "faultline-prober", "faultline apply"};

/* Beside this program, or else on the PATH. */
static const char *locate(const struct crew *crew, const char *name, char path[PATH_SIZE])
{
	snprintf(path, PATH_SIZE, "%.*s/%s", (int)(strrchr(crew->self, '/') - crew->self),
	         crew->self, name);
	return access(path, X_OK) == 0 ? path : name;
}

int crew_init(struct crew *crew, const char *folder, struct error *error)
{
	char path[PATH_SIZE];

	*crew = (struct crew){.folder = folder};
	if (readlink("/proc/self/exe", crew->self, sizeof(crew->self) - 1) <= 0)
		return error_set(error, EIO, "/proc/self/exe: %m");
	for (unsigned i = 0; i < CREW_MEMBERS; i++) {
		const char *name = i == CREW_APPLIER ? HOOK : names[i];

		if (hook_check(locate(crew, name, path), error))
			return error_set(
				error, ENOENT,
				"the lab's drill needs %s; install it beside faultline or on "
				"the PATH",
				name);
	}
	return 0;
}

void crew_fini(struct crew *crew)
{
	for (unsigned member = CREW_MEMBERS; member--;)
		crew_kill(crew, member);
}

static const char *log_of(const struct crew *crew, const char *name, char path[PATH_SIZE])
{
	snprintf(path, PATH_SIZE, "%s/%s.log", crew->folder, name);
	return path;
}

/* In a session of its own, so that Ctrl-C reaches only the drill, which ends things in order. */
static _Noreturn void become(const char *const *argv, const char *log, pid_t parent)
{
	int output = open(log, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	if (output >= 0 && setsid() >= 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 &&
	    getppid() == parent && dup2(output, STDOUT_FILENO) >= 0 &&
	    dup2(output, STDERR_FILENO) >= 0)
		execv(argv[0], (char *const *)argv);
	_exit(EXIT_NOT_RUN);
}

/* Returns the pid of `faultline lab VERB`, or -EIO. */
static pid_t spawn(const struct crew *crew, const char *name, const char *verb,
                   const char *const *arguments, struct error *error)
{
	const char *argv[CREW_WORDS_MAX + 6] = {crew->self, "lab", verb, "--dir", crew->folder};
	char log[PATH_SIZE];

	for (size_t i = 0; i < CREW_WORDS_MAX && arguments[i]; i++)
		argv[5 + i] = arguments[i];
	log_of(crew, name, log);

	pid_t parent = getpid(), pid = fork();

	if (pid == 0)
		become(argv, log, parent);
	return pid < 0 ? error_set(error, EIO, "cannot start %s: %m", name) : pid;
}

static int await_end(pid_t pid)
{
	int status = -1;

	while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
		continue;
	return status;
}

static const char *last_words(const struct crew *crew, const char *name, char line[LINE_SIZE])
{
	char path[PATH_SIZE];
	FILE *log = fopen(log_of(crew, name, path), "re");

	snprintf(line, LINE_SIZE, "it left no message");
	while (log && fgets(line, LINE_SIZE, log))
		line[strcspn(line, "\n")] = '\0';
	if (log)
		fclose(log);
	text_make_printable(line);
	return line;
}

int crew_lab(const struct crew *crew, const char *verb, const char *const *arguments,
             struct error *error)
{
	pid_t pid = spawn(crew, "lab", verb, arguments, error);
	char line[LINE_SIZE];

	if (pid < 0)
		return pid;
	return await_end(pid) ? error_set(error, EIO, "`lab %s` failed: %s", verb,
	                                  last_words(crew, "lab", line))
	                      : 0;
}

int crew_start(struct crew *crew, enum crew_member member, struct error *error)
{
	bool applies = member == CREW_APPLIER;
	char config[PATH_SIZE], path[PATH_SIZE];
	const char *program = locate(crew, applies ? HOOK : names[member], path);
	const char *const service[] = {crew->server, program, "-c", config, NULL};
	const char *const applier[] = {crew->server, crew->self,   "apply",    "-c",  config,
	                               program,      "--",         crew->self, "lab", "exec",
	                               "--dir",      crew->folder, "{}",       NULL};

	snprintf(config, sizeof(config), "%s/" FOLDER_CONFIG, crew->folder);

	pid_t pid = spawn(crew, names[member], "exec", applies ? applier : service, error);

	if (pid < 0)
		return pid;
	crew->pids[member] = pid;
	return 0;
}

void crew_signal(const struct crew *crew, enum crew_member member, int number)
{
	if (crew->pids[member])
		kill(crew->pids[member], number);
}

void crew_kill(struct crew *crew, enum crew_member member)
{
	crew_signal(crew, member, SIGKILL);
	if (crew->pids[member])
		await_end(crew->pids[member]);
	crew->pids[member] = 0;
}

int crew_check(struct crew *crew, struct error *error)
{
	char line[LINE_SIZE];

	for (unsigned member = 0; member < CREW_MEMBERS; member++) {
		if (!crew->pids[member] || waitpid(crew->pids[member], NULL, WNOHANG) <= 0)
			continue;
		crew->pids[member] = 0;
		return error_set(error, EIO, "%s ended during the drill: %s", names[member],
		                 last_words(crew, names[member], line));
	}
	return 0;
}
