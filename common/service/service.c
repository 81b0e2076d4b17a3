#include "common/service/service.h"

#include <errno.h>
#include <getopt.h>
#include <malloc.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "common/base/text.h"
#include "common/service/log.h"
#include "common/service/reload.h"
#include "common/service/watchdog.h"

#define EXIT_INVALID 2
#define BACKGROUND_NICENESS 10 /* a tenth of the CPU, beside one busy thread */

static atomic_bool stopping;

static void note_stop(int number)
{
	(void)number;
	stopping = true;
}

static void catch_signals(void)
{
	struct sigaction stop = {.sa_handler = note_stop, .sa_flags = SA_RESTART};

	sigaction(SIGTERM, &stop, NULL);
	sigaction(SIGINT, &stop, NULL);
	signal(SIGPIPE, SIG_IGN);
	reload_block_signals();
}

bool service_stopping(void)
{
	static atomic_bool announced;

	if (!stopping)
		return false;
	if (!atomic_exchange(&announced, true))
		sd_notify(0, "STOPPING=1");
	return true;
}

void service_ready(void)
{
	sd_notify(0, "READY=1");
	log_info("ready");
	reload_allow();
}

void service_background_thread(const char *name)
{
	prctl(PR_SET_NAME, name);
	setpriority(PRIO_PROCESS, gettid(), getpriority(PRIO_PROCESS, 0) + BACKGROUND_NICENESS);
}

static void print_help(const struct service *service)
{
	printf("Usage: %s [-c FILE]%s [--check | --reload PID]\n\n%s\n\n"
	       "  -c, --config FILE  the configuration (default " CONFIG_DEFAULT_PATH ")\n%s"
	       "      --check        check the configuration and its topology, and exit\n"
	       "      --reload PID   have that running service read them again, and wait for it\n"
	       "      --version      print the version\n"
	       "  -h, --help         print this help\n",
	       program_invocation_short_name, service->on_probe_server ? " [--server NAME]" : "",
	       service->summary,
	       service->on_probe_server ? "      --server NAME  which of its \"servers\" this is "
	                                  "(default: the host's name)\n"
	                                : "");
}

static int refuse(const char *problem, const char *argument)
{
	log_error("%s \"%s\"; see %s --help", problem, argument, program_invocation_short_name);
	return EXIT_INVALID;
}

struct launch {
	const struct service *service;
	const char *path, *server;
};

static struct config *load(const void *context, struct error *error)
{
	const struct launch *launch = context;
	const struct service *service = launch->service;
	struct config *config = service->on_probe_server
	                                ? config_load_server(launch->path, launch->server, error)
	                                : config_load(launch->path, error);

	if (!config || !service->check || service->check(config, error) == 0)
		return config;
	error_prefix(error, "%s", launch->path);
	config_free(config);
	return NULL;
}

/* Its own threads start before DPDK does, so that they do not inherit the ports' CPU. */
static int run(const struct launch *launch, struct config **config, struct error *error)
{
	int status = watchdog_start(error);

	if (!status)
		status = reload_start((struct reload_source){load, launch}, config, error);
	if (!status)
		status = launch->service->run(*config, error);
	reload_stop();
	watchdog_stop();
	return status;
}

static int start(const struct launch *launch, bool check_only)
{
	struct error error;
	int status = EXIT_SUCCESS;

	catch_signals();

	struct config *config = load(launch, &error);

	/* The parsed topology file was many times larger than the topology. */
	malloc_trim(0);
	if (!config)
		status = EXIT_INVALID;
	else if (check_only)
		log_info("%s is valid", launch->path);
	else if (run(launch, &config, &error))
		status = EXIT_FAILURE;
	if (status)
		log_error("%s", error.text);
	config_free(config);
	return status;
}

static int ask_to_reload(const char *process)
{
	struct error error;
	uint64_t pid;

	if (text_to_uint(process, 1, INT_MAX, &pid))
		return refuse("--reload takes a process id, not", process);

	int status = reload_request((pid_t)pid, &error);

	if (!status)
		return EXIT_SUCCESS;
	log_error("%s", error.text);
	return status == -EINVAL ? EXIT_INVALID : EXIT_FAILURE;
}

int service_main(const struct service *service, int argc, char **argv)
{
	static const struct option options[] = {{"config", required_argument, NULL, 'c'},
	                                        {"server", required_argument, NULL, 's'},
	                                        {"reload", required_argument, NULL, 'r'},
	                                        {"check", no_argument, NULL, 'k'},
	                                        {"version", no_argument, NULL, 'V'},
	                                        {"help", no_argument, NULL, 'h'},
	                                        {0}};
	const char *path = CONFIG_DEFAULT_PATH, *server = NULL, *running = NULL;
	bool check_only = false;

	for (int at = 1, option; (option = getopt_long(argc, argv, "+:c:h", options, NULL)) != -1;
	     at = optind) {
		switch (option) {
		case 'c':
			path = optarg;
			break;
		case 's':
			if (!service->on_probe_server)
				return refuse("unknown option", argv[at]);
			server = optarg;
			break;
		case 'r':
			running = optarg;
			break;
		case 'k':
			check_only = true;
			break;
		case 'V':
			printf("%s " FAULTLINE_VERSION "\n", program_invocation_short_name);
			return EXIT_SUCCESS;
		case 'h':
			print_help(service);
			return EXIT_SUCCESS;
		default:
			return refuse(option != ':'   ? "unknown option"
			              : optopt == 's' ? "a name must follow"
			              : optopt == 'r' ? "a process id must follow"
			                              : "a file must follow",
			              argv[at]);
		}
	}
	if (optind < argc)
		return refuse("unexpected argument", argv[optind]);
	return running ? ask_to_reload(running)
	               : start(&(struct launch){service, path, server}, check_only);
}
