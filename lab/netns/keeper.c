#include "lab/netns/keeper.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/text.h"
#include "lab/netns/delay.h"
#include "lab/netns/folder.h"

#define STATE_CHECK_NS (500 * NS_PER_MS)
#define GRACE_MS 3000
#define GRACE_STEP_MS 20
#define STOP_WAIT_MS 30000

/* The next entry of a folder in /proc whose name is a number, or -1. */
static int next_number(DIR *listing)
{
	uint64_t number;

	for (const struct dirent *entry; listing && (entry = readdir(listing));)
		if (text_to_uint(entry->d_name, 0, INT32_MAX, &number) == 0)
			return (int)number;
	return -1;
}

/* Whoever started the lab may wait for a pipe to close. Our own descriptors close on exec. */
static void close_inherited(void)
{
	DIR *listing = opendir("/proc/self/fd");
	int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	for (int file; (file = next_number(listing)) >= 0;) {
		if (fcntl(file, F_GETFD) & FD_CLOEXEC)
			continue;
		if (file <= STDERR_FILENO)
			dup2(null, file);
		else
			close(file);
	}
	if (listing)
		closedir(listing);
	close(null);
}

static bool is_inside(const struct fabric *fabric, pid_t pid)
{
	struct stat theirs, ours;
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/ns/net", pid);
	if (stat(path, &theirs))
		return false;
	for (uint32_t node = 0; node < fabric_namespaces(fabric); node++)
		if (fstat(fabric->namespaces[node], &ours) == 0 && ours.st_dev == theirs.st_dev &&
		    ours.st_ino == theirs.st_ino)
			return true;
	return false;
}

/* Returns whether there were any. */
static bool signal_residents(const struct fabric *fabric, int number)
{
	DIR *listing = opendir("/proc");
	bool found = false;

	for (pid_t pid; (pid = next_number(listing)) >= 0;)
		if (is_inside(fabric, pid))
			found |= kill(pid, number) == 0;
	if (listing)
		closedir(listing);
	return found;
}

/* A process inside would keep its namespace alive. */
static void end_residents(const struct fabric *fabric)
{
	signal_residents(fabric, SIGTERM);
	for (int waited_ms = 0; waited_ms < GRACE_MS; waited_ms += GRACE_STEP_MS) {
		if (!signal_residents(fabric, SIGCONT))
			return;
		poll(NULL, 0, GRACE_STEP_MS);
	}
	signal_residents(fabric, SIGKILL);
}

static bool is_removed(int file)
{
	struct stat status;

	return fstat(file, &status) == 0 && status.st_nlink == 0;
}

static int catch_signals(void)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	return signalfd(-1, &signals, SFD_CLOEXEC);
}

static void serve(const struct keeper *keeper, struct delay_line *line, int signals, int state)
{
	struct pollfd events[] = {
		{signals, POLLIN, 0}, {keeper->owner, POLLIN, 0}, {keeper->held, POLLIN, 0}};

	while (!events[0].revents && !events[1].revents && !is_removed(state)) {
		uint64_t next_ns = delay_line_run(line);
		struct timespec wait = {.tv_nsec = MIN_OF(next_ns, STATE_CHECK_NS)};

		ppoll(events, ARRAY_SIZE(events), &wait, NULL);
	}
}

/* Sends one byte to `ready` once the lab can be found. */
static void keep(const struct keeper *keeper, int ready)
{
	/* The caller's descriptor holds the turn among commands, which must end with it. */
	int folder = openat(keeper->folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	int state = openat(folder, FOLDER_STATE, O_RDWR | O_CLOEXEC);
	int signals = catch_signals();
	struct delay_line *line = delay_line_new(keeper->fabric, keeper->held);

	close(keeper->folder);
	close_inherited();
	prctl(PR_SET_NAME, "faultline-lab");
	if (line && signals >= 0 && setsid() >= 0 && chdir("/") == 0 &&
	    lockf(state, F_TLOCK, 0) == 0 && write(ready, "", 1) == 1) {
		serve(keeper, line, signals, state);
		end_residents(keeper->fabric);
		if (!is_removed(state))
			folder_clear(folder);
	}
	delay_line_free(line);
}

int keeper_start(const struct keeper *keeper, struct error *error)
{
	int ready[2];
	char byte;

	if (pipe2(ready, O_CLOEXEC))
		return error_set(error, EIO, "cannot make a pipe: %m");

	pid_t pid = fork();

	if (pid == 0) {
		close(ready[0]);
		keep(keeper, ready[1]);
		_exit(EXIT_SUCCESS);
	}
	close(ready[1]);

	bool started = read(ready[0], &byte, 1) == 1;

	close(ready[0]);
	return started ? 0 : error_set(error, EIO, "cannot start the process that holds the lab");
}

pid_t keeper_find(int folder)
{
	struct flock lock = {.l_type = F_WRLCK};
	int state = openat(folder, FOLDER_STATE, O_RDONLY | O_CLOEXEC);

	if (state < 0)
		return 0;

	bool held = fcntl(state, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;

	close(state);
	return held && lock.l_pid > 0 ? lock.l_pid : 0;
}

int keeper_stop(pid_t keeper, struct error *error)
{
	struct pollfd end = {pidfd_open(keeper, 0), POLLIN, 0};
	int status = 0;

	if (end.fd < 0 || pidfd_send_signal(end.fd, SIGTERM, NULL, 0))
		status = errno == ESRCH ? 0 : error_set(error, EIO, "cannot stop the lab: %m");
	else if (poll(&end, 1, STOP_WAIT_MS) != 1)
		status = error_set(error, ETIMEDOUT, "the lab does not stop; kill process %d",
		                   keeper);
	if (end.fd >= 0)
		close(end.fd);
	return status;
}
