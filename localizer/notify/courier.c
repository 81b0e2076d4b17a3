#include "localizer/notify/courier.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/text.h"
#include "localizer/report/reporter.h"

#define ALERTS_PATH "/api/v2/alerts"
#define TIMEOUT_S 10L
#define PAUSE_FIRST_NS (500 * NS_PER_MS)
#define PAUSE_MAX_NS (30 * NS_PER_S)
#define RETRY_AFTER_MAX_S 300

static int read_url(const struct notifier_config *config, char url[SECRET_SIZE],
                    struct error *error)
{
	if (config->url ? secret_take(config->url, strlen(config->url), "url", url, error)
	                : secret_load(config->url_file, url, error))
		return -EINVAL;
	if (!http_url_is_valid(url))
		return error_set(error, EINVAL,
		                 "its URL is invalid; begin it with http:// or https://");
	if (config->type != NOTIFIER_ALERTMANAGER || strstr(url, ALERTS_PATH))
		return 0;
	if (url[strlen(url) - 1] == '/')
		url[strlen(url) - 1] = '\0';
	text_append(url, SECRET_SIZE, ALERTS_PATH);
	return 0;
}

static int read_peer(const struct notifier_config *config, struct http_peer *peer,
                     struct error *error)
{
	if (read_url(config, peer->url, error) ||
	    (config->token_file[0] && secret_load(config->token_file, peer->token, error)))
		return -EINVAL;
	if (config->ca_file[0] && access(config->ca_file, R_OK) != 0)
		return error_set(error, EINVAL, "%s: cannot read it: %s", config->ca_file,
		                 strerror(errno));
	snprintf(peer->ca_file, sizeof(peer->ca_file), "%s", config->ca_file);
	return 0;
}

static size_t discard(char *data, size_t size, size_t count, void *context)
{
	(void)data, (void)context;
	return size * count;
}

static int on_progress(void *stopping, curl_off_t to_get, curl_off_t got, curl_off_t to_send,
                       curl_off_t sent)
{
	(void)to_get, (void)got, (void)to_send, (void)sent;
	return *(atomic_bool *)stopping;
}

int courier_init(struct courier *courier, const struct notifier_config *config,
                 atomic_bool *stopping, struct error *error)
{
	*courier = (struct courier){0};
	if (read_peer(config, &courier->peer, error))
		return -EINVAL;
	courier->curl = curl_easy_init();
	courier->headers = curl_slist_append(NULL, "Content-Type: application/json");
	if (!courier->curl || !courier->headers)
		return error_set(error, ENOMEM, "cannot start libcurl");
	http_peer_prepare(&courier->peer, courier->curl);
	curl_easy_setopt(courier->curl, CURLOPT_URL, courier->peer.url);
	curl_easy_setopt(courier->curl, CURLOPT_HTTPHEADER, courier->headers);
	curl_easy_setopt(courier->curl, CURLOPT_TIMEOUT, TIMEOUT_S);
	curl_easy_setopt(courier->curl, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(courier->curl, CURLOPT_WRITEFUNCTION, discard);
	curl_easy_setopt(courier->curl, CURLOPT_NOPROGRESS, 0L);
	curl_easy_setopt(courier->curl, CURLOPT_XFERINFOFUNCTION, on_progress);
	curl_easy_setopt(courier->curl, CURLOPT_XFERINFODATA, stopping);
	return 0;
}

void courier_fini(struct courier *courier)
{
	curl_easy_cleanup(courier->curl);
	curl_slist_free_all(courier->headers);
}

enum delivery courier_post(struct courier *courier, json_t *body, struct error *problem)
{
	char *text = json_dumps(body, REPORT_DUMP_FLAGS);
	long status = 0;

	json_decref(body);
	curl_easy_setopt(courier->curl, CURLOPT_POSTFIELDS, text);

	CURLcode code = text ? curl_easy_perform(courier->curl) : CURLE_OUT_OF_MEMORY;

	free(text);
	if (code) {
		error_format(problem, "%s", curl_easy_strerror(code));
		return DELIVERY_FAILED;
	}
	curl_easy_getinfo(courier->curl, CURLINFO_RESPONSE_CODE, &status);
	if (status / 100 == 2)
		return DELIVERY_DONE;
	error_format(problem, "the receiver answered %ld", status);
	/* A wrong token or path is mended in time, and then the notices are still wanted. */
	return status == 400 || status == 413 || status == 422 ? DELIVERY_REJECTED
	                                                       : DELIVERY_FAILED;
}

uint64_t courier_pause_ns(const struct courier *courier, unsigned n_failures)
{
	uint64_t pause_ns = PAUSE_FIRST_NS;
	curl_off_t asked_s = 0;

	for (unsigned i = 1; i < n_failures && pause_ns < PAUSE_MAX_NS; i++)
		pause_ns = MIN_OF(2 * pause_ns, PAUSE_MAX_NS);
	curl_easy_getinfo(courier->curl, CURLINFO_RETRY_AFTER, &asked_s);
	return asked_s > 0 ? MAX_OF(pause_ns, MIN_OF(asked_s, RETRY_AFTER_MAX_S) * NS_PER_S)
	                   : pause_ns;
}
