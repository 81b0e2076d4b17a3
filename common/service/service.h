/* What the three services share: the command line, the signals and the word to systemd. */
#pragma once

#include "common/service/config.h"

struct service {
	const char *summary;  /* for --help */
	bool on_probe_server; /* it then takes --server NAME */
	/* Optional: refuses what only this service can judge. It must start nothing. 0 or -errno.
	 */
	int (*check)(const struct config *config, struct error *error);
	/* Works until service_stopping(), calling reload_serve(). 0, or -errno with a message. */
	int (*run)(const struct config *config, struct error *error);
};

/*
 * The whole of main(): takes -c FILE, --check, --reload PID, --version and --help, loads and checks
 * the configuration, and runs the service. Returns 0, 1 if run() failed, or 2 for invalid input.
 */
int service_main(const struct service *service, int argc, char **argv);

/* Call it once the service does its work. Logs "ready". */
void service_ready(void);

/* True after SIGTERM or SIGINT, in any thread. Ask between short waits. */
bool service_stopping(void);

/* Names the calling thread, and makes it yield a shared CPU to the threads that detect faults. */
void service_background_thread(const char *name);
