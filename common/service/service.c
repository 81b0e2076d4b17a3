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

#include "common/service/log.h"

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
}

bool service_stopping(void)
{
	return stopping;
}

void service_ready(void)
{
	sd_notify(0, "READY=1");
	log_info("ready");
}

void service_background_thread(const char *name)
{
	prctl(PR_SET_NAME, name);
	setpriority(PRIO_PROCESS, gettid(), getpriority(PRIO_PROCESS, 0) + BACKGROUND_NICENESS);
}

static void print_help(const struct service *service)
{
	printf("Usage: %s [-c FILE]%s [--check]\n\n%s\n\n"
	       "  -c, --config FILE  the configuration (default " CONFIG_DEFAULT_PATH ")\n%s"
	       "      --check        check the configuration and its topology, and exit\n"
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

static int start(const struct service *service, const char *path, const char *server,
                 bool check_only)
{
	struct error error;
	int status = EXIT_SUCCESS;

	catch_signals();

	struct config *config = service->on_probe_server ? config_load_server(path, server, &error)
	                                                 : config_load(path, &error);

	/* The parsed topology file was many times larger than the topology. */
	malloc_trim(0);
	if (!config) {
		status = EXIT_INVALID;
	} else if (service->check && service->check(config, &error)) {
		error_prefix(&error, "%s", path);
		status = EXIT_INVALID;
	} else if (check_only) {
		log_info("%s is valid", path);
	} else if (service->run(config, &error)) {
		status = EXIT_FAILURE;
	}
	if (status)
		log_error("%s", error.text);
	config_free(config);
	return status;
}

int service_main(const struct service *service, int argc, char **argv)
{
	static const struct option options[] = {
		{"config", required_argument, NULL, 'c'}, {"server", required_argument, NULL, 's'},
		{"check", no_argument, NULL, 'k'},        {"version", no_argument, NULL, 'V'},
		{"help", no_argument, NULL, 'h'},         {0}};
	const char *path = CONFIG_DEFAULT_PATH, *server = NULL;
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
			                              : "a file must follow",
			              argv[at]);
		}
	}
	if (optind < argc)
		return refuse("unexpected argument", argv[optind]);
	return start(service, path, server, check_only);
}
