/* faultline run: the three services in the foreground, or those of one machine of several. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/commands.h"
#include "common/service/clock.h"
#include "common/service/config.h"
#include "common/service/log.h"

#define POLL_NS (50 * NS_PER_MS)
#define STOP_GRACE_NS (5 * NS_PER_S)
/* The pause before a restart doubles from the first to the last while a service keeps dying. */
#define FIRST_PAUSE_NS (250 * NS_PER_MS)
#define LAST_PAUSE_NS (8 * NS_PER_S)
#define EXIT_NOT_RUN 127

static const char *const programs[] = {"faultline-localizer", "faultline-collector",
                                       "faultline-prober"};

#define LOCALIZER 0

struct child {
	bool unwanted;  /* it runs on another machine */
	pid_t pid;      /* 0 while it is not running */
	bool was_ready; /* in this or an earlier life */
	uint64_t started_ns, start_ns, pause_ns;
};

struct supervisor {
	const char *config_path;
	const char *server; /* or NULL */
	sigset_t signals, child_mask;
	int notices; /* where the services say that they are ready, as they would to systemd */
	char notices_name[sizeof(struct sockaddr_un)];
	struct child children[ARRAY_SIZE(programs)];
};

static _Noreturn void become(const struct supervisor *supervisor, const char *program, bool check)
{
	const char *argv[7] = {program, "-c", supervisor->config_path}, **next = argv + 3;
	char self[PATH_MAX] = "", beside[2 * PATH_MAX];

	if (supervisor->server && program != programs[LOCALIZER]) {
		*next++ = "--server";
		*next++ = supervisor->server;
	}
	*next = check ? "--check" : NULL;
	setenv("NOTIFY_SOCKET", supervisor->notices_name, 1);
	sigprocmask(SIG_SETMASK, &supervisor->child_mask, NULL);
	if (readlink("/proc/self/exe", self, sizeof(self) - 1) > 0) {
		snprintf(beside, sizeof(beside), "%.*s/%s", (int)(strrchr(self, '/') - self), self,
		         program);
		execv(beside, (char *const *)argv);
	}
	execvp(program, (char *const *)argv);
	log_error("cannot run %s: %s; install it beside faultline or on the PATH", program,
	          strerror(errno));
	_exit(EXIT_NOT_RUN);
}

/* Returns 0 on failure. The child does not outlive us, however we end. */
static pid_t spawn(const struct supervisor *supervisor, const char *program, bool check)
{
	pid_t parent = getpid(), pid = fork();

	if (pid < 0)
		log_error("cannot start %s: %s", program, strerror(errno));
	if (pid)
		return MAX_OF(pid, 0);
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent)
		_exit(EXIT_NOT_RUN);
	become(supervisor, program, check);
}

/* Each service judges the configuration before any uses it. *objector is the first to refuse. */
static enum exit_status check(const struct supervisor *supervisor, size_t *objector)
{
	for (size_t i = 0; i < ARRAY_SIZE(programs); i++) {
		if (supervisor->children[i].unwanted)
			continue;

		pid_t pid = spawn(supervisor, programs[i], true);
		int status;

		*objector = i;
		if (!pid || waitpid(pid, &status, 0) < 0 || !WIFEXITED(status))
			return command_fail(EXIT_FAILED, "%s --check did not finish", programs[i]);
		if (WEXITSTATUS(status))
			return WEXITSTATUS(status) == EXIT_USAGE ? EXIT_USAGE : EXIT_FAILED;
	}
	return EXIT_DONE;
}

/* After an objection only its author is told, who then refuses it too and shows why. */
static void reload(const struct supervisor *supervisor)
{
	size_t objector = 0;
	bool valid = check(supervisor, &objector) == EXIT_DONE;

	for (size_t i = 0; i < ARRAY_SIZE(programs); i++)
		if (supervisor->children[i].pid && (valid || i == objector))
			kill(supervisor->children[i].pid, SIGHUP);
}

/* Binding without a name makes the kernel choose an abstract one. */
static int open_notices(struct supervisor *supervisor)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	socklen_t size = sizeof(address);
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	supervisor->notices = fd;
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)) ||
	    bind(fd, (struct sockaddr *)&address, sizeof(address.sun_family)) ||
	    getsockname(fd, (struct sockaddr *)&address, &size))
		return -errno;
	snprintf(supervisor->notices_name, sizeof(supervisor->notices_name), "@%s",
	         address.sun_path + 1);
	return 0;
}

/* Notes one notice. Returns false if there was none. */
static bool read_notice(struct supervisor *supervisor)
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct ucred))];
	char text[64] = "";
	struct msghdr message = {.msg_iov = &(struct iovec){text, sizeof(text) - 1},
	                         .msg_iovlen = 1,
	                         .msg_control = control,
	                         .msg_controllen = sizeof(control)};
	struct ucred sender;

	if (recvmsg(supervisor->notices, &message, 0) < 0 || !CMSG_FIRSTHDR(&message))
		return false;
	memcpy(&sender, CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof(sender));
	for (size_t i = 0; i < ARRAY_SIZE(programs); i++)
		if (supervisor->children[i].pid == sender.pid && strstr(text, "READY=1"))
			supervisor->children[i].was_ready = true;
	return true;
}

static void schedule_restart(struct child *child, const char *program, int status)
{
	uint64_t now_ns = clock_now_ns();

	if (now_ns - child->started_ns > 2 * LAST_PAUSE_NS)
		child->pause_ns = 0;
	child->pause_ns = CLAMP(2 * child->pause_ns, FIRST_PAUSE_NS, LAST_PAUSE_NS);
	child->start_ns = now_ns + child->pause_ns;
	log_warning("%s ended with %s %d; starting it again in %.2f s", program,
	            WIFEXITED(status) ? "status" : "signal",
	            WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status),
	            (double)child->pause_ns / NS_PER_S);
}

/* Returns false if the service ended without ever having worked. */
static bool tend(struct supervisor *supervisor, size_t i)
{
	struct child *child = &supervisor->children[i];
	int status;
	bool ended = child->pid && waitpid(child->pid, &status, WNOHANG) > 0;

	for (unsigned n = 0; n < 2 * ARRAY_SIZE(programs) && read_notice(supervisor); n++)
		continue;
	if (ended) {
		child->pid = 0;
		if (child->was_ready)
			schedule_restart(child, programs[i], status);
	} else if (!child->pid && clock_now_ns() >= child->start_ns) {
		child->started_ns = clock_now_ns();
		child->pid = spawn(supervisor, programs[i], false);
	}
	return child->pid || child->was_ready;
}

static enum exit_status supervise(struct supervisor *supervisor)
{
	for (struct timespec wait = {0};; wait.tv_nsec = POLL_NS) {
		int number = sigtimedwait(&supervisor->signals, NULL, &wait);

		if (number == SIGTERM || number == SIGINT)
			return EXIT_DONE;
		if (number == SIGHUP)
			reload(supervisor);
		for (size_t i = 0; i < ARRAY_SIZE(programs); i++)
			if (!supervisor->children[i].unwanted && !tend(supervisor, i))
				return command_fail(EXIT_FAILED,
				                    "%s could not start; its message is above",
				                    programs[i]);
	}
}

/* Returns whether it ended cleanly. */
static bool await_end(pid_t pid, uint64_t deadline_ns)
{
	int status = 0;

	while (waitpid(pid, &status, WNOHANG) == 0) {
		if (clock_now_ns() > deadline_ns)
			kill(pid, SIGKILL);
		clock_sleep_ns(POLL_NS / 10);
	}
	/* The signal itself ends one that has only just been started. */
	return status == 0 ||
	       (WIFSIGNALED(status) && (WTERMSIG(status) == SIGTERM || WTERMSIG(status) == SIGINT));
}

/* Returns the name of a service that did not end cleanly, or NULL. */
static const char *stop_all(const struct supervisor *supervisor)
{
	const struct child *children = supervisor->children;
	uint64_t deadline_ns = clock_now_ns() + STOP_GRACE_NS;
	const char *unclean = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(programs); i++) {
		if (children[i].pid) {
			kill(children[i].pid, SIGTERM);
			kill(children[i].pid, SIGCONT);
		}
	}
	for (size_t i = 0; i < ARRAY_SIZE(programs); i++)
		if (children[i].pid && !await_end(children[i].pid, deadline_ns))
			unclean = programs[i];
	return unclean;
}

/* A file that cannot be read is left for the services to explain. */
static bool lists_servers(const char *path)
{
	struct error error;
	json_t *document = document_load(path, CONFIG_FILE_MAX_BYTES, &error);
	bool listed = json_object_get(document, "servers");

	json_decref(document);
	return listed;
}

static enum exit_status choose_services(struct supervisor *supervisor,
                                        const struct invocation *invocation)
{
	bool localizer = command_value(invocation, "localizer");

	supervisor->server = command_value(invocation, "server");
	if (localizer || supervisor->server)
		for (size_t i = 0; i < ARRAY_SIZE(programs); i++)
			supervisor->children[i].unwanted =
				i == LOCALIZER ? !localizer : !supervisor->server;
	else if (lists_servers(supervisor->config_path))
		return command_fail(EXIT_USAGE,
		                    "%s has \"servers\"; say what runs here with --server NAME, "
		                    "--localizer or both",
		                    supervisor->config_path);
	return EXIT_DONE;
}

static enum exit_status run(const struct invocation *invocation)
{
	const char *path = command_value(invocation, "config");
	struct supervisor supervisor = {.config_path = path ? path : CONFIG_DEFAULT_PATH};

	if (choose_services(&supervisor, invocation) != EXIT_DONE)
		return EXIT_USAGE;
	signal(SIGCHLD, SIG_DFL);
	sigemptyset(&supervisor.signals);
	sigaddset(&supervisor.signals, SIGTERM);
	sigaddset(&supervisor.signals, SIGINT);
	sigaddset(&supervisor.signals, SIGCHLD);
	sigaddset(&supervisor.signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &supervisor.signals, &supervisor.child_mask);
	/* Or a reload would end a service that has only just been started. */
	sigaddset(&supervisor.child_mask, SIGHUP);
	if (open_notices(&supervisor))
		return command_fail(EXIT_FAILED, "cannot open a socket: %s", strerror(errno));

	enum exit_status status = check(&supervisor, &(size_t){0});

	if (status == EXIT_DONE)
		status = supervise(&supervisor);

	const char *unclean = stop_all(&supervisor);

	/* After a failed start, the others' ends would only bury its cause. */
	if (unclean && status == EXIT_DONE)
		status = command_fail(EXIT_FAILED, "%s did not stop cleanly", unclean);
	close(supervisor.notices);
	return status;
}

const struct command run_command = {
	.name = "run",
	.summary = "Run the prober, the collector and the localizer until SIGTERM or SIGINT",
	.details = "The configuration is checked first. A service that cannot start ends the run;\n"
		   "one that dies later is started again. SIGHUP reloads the configuration and the "
		   "topology.",
	.options =
		(const struct command_option[]){
			{"config", 'c', "FILE",
                         "The configuration (default " CONFIG_DEFAULT_PATH ")"},
			{"server", 0, "NAME",
                         "Run the prober and the collector of this one of its \"servers\""},
			{"localizer", 0, NULL, "Run the localizer, alone or beside --server"},
			{0}},
	.run = run,
};
