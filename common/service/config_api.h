/* The "api" object of the configuration. */
#pragma once

#include <limits.h>

#include "common/base/document.h"
#include "common/service/endpoint.h"

#define API_DEFAULT_LISTEN "127.0.0.1:9470"
#define API_URL_SIZE 512

/* A path that was not given is empty. The files are read only by those who need them. */
struct api_config {
	struct endpoint endpoint;
	char url[API_URL_SIZE]; /* where clients find it, with no final slash */
	char token_file[PATH_MAX];
	char certificate_file[PATH_MAX], key_file[PATH_MAX];
	char ca_file[PATH_MAX]; /* for the commands to trust */
};

void config_read_api(const struct field *root, const char *file, struct api_config *api);
