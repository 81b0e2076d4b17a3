#include "cli/hook.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/text.h"
#include "common/service/clock.h"

#define EXIT_REFUSED 2
#define TOKEN_PREFIX "FAULTLINE_TOKEN="
#define DEFAULT_PATH "/bin:/usr/bin" /* as for execvp() */
#define CHECK_MS 5
#define READ_BYTES 65536
/* Enough to empty the largest pipe that a user can ask for. */
#define LAST_READS_MAX 16
#define ENDING_SIZE 96

struct child {
	pid_t pid;                             /* also of its group */
	pid_t warden;                          /* or 0 */
	int lifeline;                          /* to the warden, or -1 */
	int errors;                            /* its standard error, or -1 after the end */
	char line[HOOK_MESSAGE_BYTES_MAX + 1]; /* the start of the last one that was not blank */
	size_t line_bytes;
	bool line_ended;
};

/* Sets errno if it is not. */
static bool is_executable(const char *path)
{
	struct stat status;

	if (stat(path, &status) || access(path, X_OK))
		return false;
	errno = S_ISDIR(status.st_mode) ? EISDIR : EACCES;
	return S_ISREG(status.st_mode);
}

static bool is_in_path(const char *program)
{
	const char *folder = getenv("PATH");
	char path[PATH_MAX];

	for (folder = folder ? folder : DEFAULT_PATH; folder;) {
		int length = (int)strcspn(folder, ":");

		snprintf(path, sizeof(path), "%.*s%s%s", length, folder, length ? "/" : "",
		         program);
		if (is_executable(path))
			return true;
		folder = folder[length] ? folder + length + 1 : NULL;
	}
	return false;
}

int hook_check(const char *program, struct error *error)
{
	if (!strchr(program, '/') && !is_in_path(program))
		return error_set(error, EINVAL, "there is no hook \"%s\" in PATH; give its path",
		                 program);
	if (strchr(program, '/') && !is_executable(program))
		return error_set(error, EINVAL, "cannot run the hook %s: %m", program);
	return 0;
}

/* Unlike a pipe, a file in memory never waits for its reader. Returns it, or -errno. */
static int store_input(const char *input, size_t bytes)
{
	int file = memfd_create("order", MFD_CLOEXEC);

	for (size_t done = 0; file >= 0 && done < bytes;) {
		ssize_t written = pwrite(file, input + done, bytes - done, done);

		if (written < 0) {
			close(file);
			return -errno;
		}
		done += written;
	}
	return file < 0 ? -errno : file;
}

/* The caller frees the list, but not its strings. */
static char **environment_without_token(void)
{
	size_t count = 0, kept = 0;

	while (environ[count])
		count++;

	char **list = calloc(count + 1, sizeof(*list));

	for (size_t i = 0; list && i < count; i++)
		if (strncmp(environ[i], TOKEN_PREFIX, strlen(TOKEN_PREFIX)) != 0)
			list[kept++] = environ[i];
	return list;
}

/* Signals that are blocked or ignored here would stay so in the hook. */
static void isolate(posix_spawnattr_t *attributes)
{
	sigset_t none, all;

	sigemptyset(&none);
	sigfillset(&all);
	posix_spawnattr_setsigmask(attributes, &none);
	posix_spawnattr_setsigdefault(attributes, &all);
	posix_spawnattr_setpgroup(attributes, 0);
	posix_spawnattr_setflags(attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
	                                             POSIX_SPAWN_SETPGROUP);
}

static bool redirect(posix_spawn_file_actions_t *actions, int input, int errors)
{
	return !posix_spawn_file_actions_adddup2(actions, input, STDIN_FILENO) &&
	       !posix_spawn_file_actions_adddup2(actions, errors, STDERR_FILENO) &&
	       !posix_spawn_file_actions_addopen(actions, STDOUT_FILENO, "/dev/null", O_WRONLY,
	                                         0) &&
	       !posix_spawn_file_actions_addclosefrom_np(actions, STDERR_FILENO + 1);
}

static int spawn(pid_t *pid, char *const argv[], int input, int errors)
{
	char **environment = environment_without_token();
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	int code = ENOMEM;

	posix_spawnattr_init(&attributes);
	posix_spawn_file_actions_init(&actions);
	isolate(&attributes);
	/* If it was inherited as ignored, the exit status would be lost. */
	signal(SIGCHLD, SIG_DFL);
	if (environment && redirect(&actions, input, errors))
		code = posix_spawnp(pid, argv[0], &actions, &attributes, argv, environment);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	free(environment);
	return -code;
}

/* As a member, it also keeps the group's id from passing to another process. */
static _Noreturn void keep_watch(pid_t group, int lifeline)
{
	sigset_t all;
	char byte;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	prctl(PR_SET_NAME, "hook-warden"); /* to be spared when faultline is killed by name */
	setpgid(0, group);
	dup2(lifeline, STDIN_FILENO);
	closefrom(STDOUT_FILENO);
	if (read(STDIN_FILENO, &byte, 1) == 0)
		kill(-group, SIGKILL);
	_exit(0);
}

/* If we are killed, the order is undone. A hook that lived on could then put it back unnoticed. */
static void start_warden(struct child *child)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC))
		return;

	pid_t pid = fork();

	if (pid == 0)
		keep_watch(child->pid, ends[0]);
	close(ends[0]);
	child->warden = MAX_OF(pid, 0);
	child->lifeline = ends[1];
}

static void dismiss_warden(const struct child *child)
{
	if (child->warden) {
		kill(child->warden, SIGKILL);
		waitpid(child->warden, NULL, 0);
	}
	if (child->lifeline >= 0)
		close(child->lifeline);
}

static int start(struct child *child, char *const argv[], const char *input, size_t input_bytes)
{
	int file = store_input(input, input_bytes), ends[2];

	if (file < 0)
		return file;

	int status = pipe2(ends, O_CLOEXEC) ? -errno : 0;

	if (status == 0) {
		child->errors = ends[0];
		status = spawn(&child->pid, argv, file, ends[1]);
		close(ends[1]);
	}
	close(file);
	if (status == 0)
		start_warden(child);
	return status;
}

static void take_byte(struct child *child, char byte)
{
	bool blank = byte == ' ' || byte == '\t' || byte == '\0';

	if (byte == '\n' || byte == '\r') {
		child->line_ended = true;
		return;
	}
	if (child->line_ended && blank)
		return;
	if (child->line_ended)
		child->line_bytes = 0;
	child->line_ended = false;
	if (child->line_bytes < HOOK_MESSAGE_BYTES_MAX)
		child->line[child->line_bytes++] = blank ? ' ' : byte;
}

static void close_errors(struct child *child)
{
	if (child->errors >= 0)
		close(child->errors);
	child->errors = -1;
}

/* Returns whether anything came within the time. */
static bool read_errors(struct child *child, int wait_ms)
{
	char bytes[READ_BYTES];

	if (poll(&(struct pollfd){child->errors, POLLIN, 0}, 1, wait_ms) <= 0)
		return false;

	ssize_t count = read(child->errors, bytes, sizeof(bytes));

	if (count == 0)
		close_errors(child);
	for (ssize_t i = 0; i < count; i++)
		take_byte(child, bytes[i]);
	return count > 0;
}

/* Leaves the hook unreaped, so that its group's id cannot pass to another process yet. */
static bool ends_within(struct child *child, uint64_t duration_ns, siginfo_t *end)
{
	for (uint64_t deadline_ns = clock_now_ns() + duration_ns;; read_errors(child, CHECK_MS)) {
		end->si_pid = 0;
		if (waitid(P_PID, child->pid, end, WEXITED | WNOHANG | WNOWAIT) == 0 && end->si_pid)
			return true;
		if (clock_now_ns() >= deadline_ns)
			return false;
	}
}

/* The hook itself may have left its group. */
static void signal_all(const struct child *child, int number)
{
	kill(-child->pid, number);
	if (getpgid(child->pid) != child->pid)
		kill(child->pid, number);
}

/* Returns whether the hook ended by itself, in time. */
static bool supervise(struct child *child, uint32_t timeout_s, siginfo_t *end)
{
	bool in_time = ends_within(child, timeout_s * NS_PER_S, end);

	if (!in_time) {
		signal_all(child, SIGTERM);
		ends_within(child, HOOK_GRACE_NS, end);
	}
	signal_all(child, SIGKILL);
	/* One that is stuck in the kernel must not hold up the report. */
	if (ends_within(child, HOOK_GRACE_NS, end))
		waitpid(child->pid, NULL, 0);
	for (int i = 0; i < LAST_READS_MAX && read_errors(child, 0); i++)
		continue;
	return in_time;
}

static enum hook_result judge(const siginfo_t *end, char ending[ENDING_SIZE])
{
	if (end->si_code != CLD_EXITED) {
		snprintf(ending, ENDING_SIZE, "signal %d, %s", end->si_status,
		         strsignal(end->si_status));
		return HOOK_FAILED;
	}
	snprintf(ending, ENDING_SIZE, "exit status %d", end->si_status);
	if (end->si_status == 0)
		return HOOK_DONE;
	return end->si_status == EXIT_REFUSED ? HOOK_REFUSED : HOOK_FAILED;
}

/* The line gives way to the ending. */
static void compose(struct hook_outcome *outcome, const struct child *child, const char *ending)
{
	size_t room = HOOK_MESSAGE_BYTES_MAX - strlen(ending) - strlen(" ()");

	if (child->line_bytes)
		text_append(outcome->message, sizeof(outcome->message), "%.*s (%s)",
		            (int)MIN_OF(child->line_bytes, room), child->line, ending);
	else
		text_append(outcome->message, sizeof(outcome->message), "%s", ending);
}

void hook_run(char *const argv[], const char *input, size_t input_bytes, uint32_t timeout_s,
              struct hook_outcome *outcome)
{
	struct child child = {.lifeline = -1, .errors = -1, .line_ended = true};
	int status = start(&child, argv, input, input_bytes);
	char ending[ENDING_SIZE];
	siginfo_t end;

	*outcome = (struct hook_outcome){.result = HOOK_REFUSED};
	if (status) {
		text_append(outcome->message, sizeof(outcome->message), "cannot start %.300s: %s",
		            argv[0], strerror(-status));
	} else if (supervise(&child, timeout_s, &end)) {
		outcome->result = judge(&end, ending);
		compose(outcome, &child, ending);
	} else {
		outcome->result = HOOK_HUNG;
		snprintf(ending, sizeof(ending), "killed after %u s", timeout_s);
		compose(outcome, &child, ending);
	}
	dismiss_warden(&child);
	close_errors(&child);
	text_make_printable(outcome->message);
}
