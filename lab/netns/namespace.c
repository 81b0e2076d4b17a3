#include "lab/netns/namespace.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sched.h>
#include <spawn.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

int namespace_new(struct error *error)
{
	int namespace =
		unshare(CLONE_NEWNET) ? -1 : open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC);

	return namespace < 0 ? error_set(error, EIO, "cannot make a network namespace: %m")
	                     : namespace;
}

int namespace_enter(int namespace, struct error *error)
{
	if (setns(namespace, CLONE_NEWNET))
		return error_set(error, EIO, "cannot enter a network namespace: %m");
	return 0;
}

int namespace_set(const char *setting, unsigned value, struct error *error)
{
	char path[128];
	int status = 0;

	snprintf(path, sizeof(path), "/proc/sys/net/%s", setting);

	int file = open(path, O_WRONLY | O_CLOEXEC);

	if (file < 0 && errno == ENOENT)
		return error_set(error, ENOENT, "the kernel lacks %s; use Linux 5.14 or later",
		                 path);
	if (file < 0 || dprintf(file, "%u\n", value) < 0)
		status = error_set(error, EIO, "cannot write %s: %m", path);
	if (file >= 0)
		close(file);
	return status;
}

static int ask_interface(const char *interface, unsigned long command, struct ifreq *request,
                         const char *purpose, struct error *error)
{
	int control = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	int status = 0;

	snprintf(request->ifr_name, sizeof(request->ifr_name), "%s", interface);
	if (control < 0 || ioctl(control, command, request))
		status = error_set(error, EIO, "%s: cannot %s: %m", interface, purpose);
	if (control >= 0)
		close(control);
	return status;
}

int namespace_finish_checksums(const char *interface, struct error *error)
{
	struct ethtool_value offload = {.cmd = ETHTOOL_STXCSUM, .data = 0};
	struct ifreq request = {.ifr_data = (void *)&offload};

	return ask_interface(interface, SIOCETHTOOL, &request, "turn off checksum offload", error);
}

int namespace_is_up(const char *interface, struct error *error)
{
	struct ifreq request = {0};
	int status = ask_interface(interface, SIOCGIFFLAGS, &request, "read its state", error);

	return status ? status : (request.ifr_flags & IFF_UP) != 0;
}

FILE *ip_batch_new(struct error *error)
{
	int file = memfd_create("ip-batch", MFD_CLOEXEC);
	FILE *batch = file < 0 ? NULL : fdopen(file, "w+");

	if (!batch)
		error_format(error, "cannot make a temporary file: %m");
	if (!batch && file >= 0)
		close(file);
	return batch;
}

static int run_program(char *const argv[], int input, int messages, struct error *error)
{
	posix_spawn_file_actions_t actions;
	char said[512] = "";
	int status;
	pid_t pid;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, messages, STDERR_FILENO);
	status = posix_spawnp(&pid, argv[0], &actions, NULL, argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	if (status)
		return error_set(error, EIO, "cannot run %s: %s; install iproute2", argv[0],
		                 strerror(status));
	if (waitpid(pid, &status, 0) == pid && status == 0)
		return 0;
	if (pread(messages, said, sizeof(said) - 1, 0) <= 0)
		return error_set(error, EIO, "%s failed without a message", argv[0]);
	return error_set(error, EIO, "%s: %.*s", argv[0], (int)strcspn(said, "\n"), said);
}

static int run_batch(char *const argv[], FILE *batch, struct error *error)
{
	int messages = memfd_create("ip-messages", MFD_CLOEXEC);
	int status = messages < 0 || fflush(batch) || lseek(fileno(batch), 0, SEEK_SET)
	                     ? error_set(error, EIO, "cannot write a temporary file: %m")
	                     : run_program(argv, fileno(batch), messages, error);

	if (messages >= 0)
		close(messages);
	fclose(batch);
	return status;
}

int ip_batch_run(FILE *batch, unsigned version, struct error *error)
{
	char *const argv[] = {"ip", version == 6 ? "-6" : "-4", "-batch", "-", NULL};

	return run_batch(argv, batch, error);
}

int tc_batch_run(FILE *batch, struct error *error)
{
	char *const argv[] = {"tc", "-batch", "-", NULL};

	return run_batch(argv, batch, error);
}
