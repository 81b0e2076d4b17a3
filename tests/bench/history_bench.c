/*
 * Asks a localizer that runs on history_fill's folder, from 20 clients that each send the next
 * query as soon as the last is answered. usage: history_bench PORT FAULTS SECONDS
 */
#include <curl/curl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/random.h"
#include "common/base/text.h"
#include "common/service/clock.h"
#include "tests/bench/history_fabric.h"

#define CLIENTS 20
#define TARGET_MS 50.0
#define SAMPLES_MAX (1 << 20)
#define URL_SIZE 256
#define PAGE "&limit=50"

enum question {
	ASK_OPEN,
	ASK_LATEST,
	ASK_ONE,
	ASK_DAY,
	ASK_DEVICE,
	ASK_LINK,
	ASK_JOB,
	ASK_KIND,
	ASK_COMBINED,
	ASK_DEEP_PAGE,
	ASK_COSTLIEST,
	ASK_COSTLIEST_OF_WEEK,
	QUESTIONS,
};

static const char *const names[QUESTIONS] = {
	"open", "latest", "by id",    "a day",     "device",    "link",
	"job",  "kind",   "combined", "deep page", "costliest", "costliest of a week"};

static uint64_t port, n_faults, seconds;
static _Atomic size_t n_samples;
static _Atomic uint64_t wrong, empty[QUESTIONS], bytes;
static struct sample {
	double ms;
	enum question question;
} samples[SAMPLES_MAX];

static void write_url(enum question question, struct random *random, char url[URL_SIZE])
{
	static const char *const kinds[] = {"loss", "down", "flap", "latency", "corruption"};
	unsigned id = 1 + random_below(random, n_faults), leaf = random_below(random, 256);
	unsigned age_s = 7 * 86400 + random_below(random, HISTORY_SPAN_S - 14 * 86400);
	const char *kind = kinds[random_below(random, ARRAY_SIZE(kinds))];

	snprintf(url, URL_SIZE, "http://127.0.0.1:%u/api/v1/%s", (unsigned)port,
	         question == ASK_LINK ? "links/history" : "faults");
	switch (question) {
	case ASK_LATEST:
		return text_append(url, URL_SIZE, "?state=all" PAGE);
	case ASK_ONE:
		return text_append(url, URL_SIZE, "/%u", id);
	case ASK_DAY:
		return text_append(url, URL_SIZE, "?since=%us&until=%us" PAGE, age_s,
		                   age_s - 86400);
	case ASK_DEVICE:
		return text_append(url, URL_SIZE, "?state=all&device=leaf%u" PAGE, leaf);
	case ASK_LINK:
		return text_append(url, URL_SIZE, "?port=leaf%u:swp%u" PAGE, leaf, 1 + id % 16);
	case ASK_JOB:
		return text_append(url, URL_SIZE, "?state=all&job=run-%u-%u" PAGE, (id - 1) / 20000,
		                   id % HISTORY_RUNS);
	case ASK_KIND:
		return text_append(url, URL_SIZE, "?state=closed&kind=%s" PAGE, kind);
	case ASK_COMBINED:
		return text_append(url, URL_SIZE,
		                   "?job=pretrain&device=leaf%u&kind=%s&since=%us" PAGE, leaf, kind,
		                   age_s);
	case ASK_DEEP_PAGE:
		return text_append(url, URL_SIZE, "?state=all&before=%u" PAGE, id + 1);
	case ASK_COSTLIEST:
		return text_append(url, URL_SIZE, "?state=all&sort=cost&job=pretrain" PAGE);
	case ASK_COSTLIEST_OF_WEEK:
		return text_append(url, URL_SIZE, "?sort=cost&since=%us&until=%us" PAGE, age_s,
		                   age_s - 7 * 86400);
	default:
		return;
	}
}

struct answer {
	size_t bytes;
	bool has_fault;
};

static size_t skim(char *data, size_t size, size_t count, void *context)
{
	struct answer *answer = context;

	answer->has_fault = answer->has_fault || memmem(data, size * count, "\"summary\"", 9);
	answer->bytes += size * count;
	return size * count;
}

static void *ask(void *seed)
{
	struct random random = {random_mix(*(const unsigned *)seed)};
	uint64_t end_ns = clock_now_ns() + seconds * NS_PER_S;
	CURL *curl = curl_easy_init();
	struct answer answer;
	char url[URL_SIZE];

	curl_easy_setopt(curl, CURLOPT_NOPROXY, "*");
	curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, 1L << 18);
	curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, skim);
	curl_easy_setopt(curl, CURLOPT_WRITEDATA, &answer);
	for (uint64_t start_ns; (start_ns = clock_now_ns()) < end_ns;) {
		enum question question = random_below(&random, QUESTIONS);
		long status = 0;

		write_url(question, &random, url);
		answer = (struct answer){0};
		curl_easy_setopt(curl, CURLOPT_URL, url);
		if (curl_easy_perform(curl) == CURLE_OK)
			curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
		if (status != 200 && wrong++ == 0)
			fprintf(stderr, "history_bench: %s gave %ld\n", url, status);
		empty[question] += !answer.has_fault;
		bytes += answer.bytes;

		size_t at = n_samples++;

		if (at < SAMPLES_MAX)
			samples[at] = (struct sample){(double)(clock_now_ns() - start_ns) / 1e6,
			                              question};
	}
	curl_easy_cleanup(curl);
	return NULL;
}

static int fastest_first(const void *a, const void *b)
{
	double first = ((const struct sample *)a)->ms, second = ((const struct sample *)b)->ms;

	return (first > second) - (first < second);
}

/* Of one question's sorted samples, or of all with QUESTIONS. */
static double percentile(size_t total, enum question question, double share, size_t *count)
{
	size_t seen = 0;

	*count = 0;
	for (size_t i = 0; i < total; i++)
		*count += question == QUESTIONS || samples[i].question == question;
	for (size_t i = 0; i < total; i++) {
		seen += question == QUESTIONS || samples[i].question == question;
		if (seen && (double)seen >= share * (double)*count)
			return samples[i].ms;
	}
	return 0;
}

static bool report(void)
{
	size_t total = MIN_OF(n_samples, SAMPLES_MAX), count;
	bool answered = wrong == 0;

	qsort(samples, total, sizeof(*samples), fastest_first);
	for (enum question question = 0; question < QUESTIONS; question++) {
		double median = percentile(total, question, 0.5, &count);
		double tail = percentile(total, question, 0.99, &count);

		fprintf(stderr,
		        "%-20s %6zu asked, %4llu found nothing, median %5.1f ms, p99 %5.1f ms\n",
		        names[question], count, (unsigned long long)empty[question], median, tail);
		answered &= 2 * empty[question] < count;
	}
	if (!answered) {
		fputs("history_bench: some queries failed, or mostly found nothing\n", stderr);
		return false;
	}

	double tail = percentile(total, QUESTIONS, 0.99, &count);

	printf("{\"name\": \"serve/queries\", \"unit\": \"ms at p99\", \"ours\": %.1f, \"peer\": "
	       "%.0f, "
	       "\"ratio\": %.2f, \"median_ms\": %.1f, \"queries_per_s\": %.0f, \"kb_per_answer\": "
	       "%.0f, "
	       "\"faults\": %llu, \"clients\": %d, "
	       "\"method\": \"made-up faults, real HTTP; the peer is the target\"}\n",
	       tail, TARGET_MS, TARGET_MS / tail, percentile(total, QUESTIONS, 0.5, &count),
	       (double)total / (double)seconds, (double)bytes / 1e3 / (double)n_samples,
	       (unsigned long long)n_faults, CLIENTS);
	return true;
}

int main(int argc, char **argv)
{
	pthread_t threads[CLIENTS];
	unsigned seeds[CLIENTS];

	if (argc != 4 || text_to_uint(argv[1], 1, UINT16_MAX, &port) ||
	    text_to_uint(argv[2], 1, INT32_MAX, &n_faults) ||
	    text_to_uint(argv[3], 1, 600, &seconds)) {
		fputs("usage: history_bench PORT FAULTS SECONDS\n", stderr);
		return 2;
	}
	curl_global_init(CURL_GLOBAL_DEFAULT);
	for (unsigned i = 0; i < CLIENTS; i++) {
		seeds[i] = i + 1;
		if (pthread_create(&threads[i], NULL, ask, &seeds[i]))
			return 1;
	}
	for (unsigned i = 0; i < CLIENTS; i++)
		pthread_join(threads[i], NULL);
	return !report();
}
