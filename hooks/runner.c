#include "hooks/runner.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/text.h"

#define STREAMS 3
#define EXIT_NOT_RUN 127

struct command {
	char *argv[RUNNER_WORDS_MAX + 9];
	char text[16384];
};

static bool skip(const char **text, const char *word)
{
	if (strncmp(*text, word, strlen(word)) != 0)
		return false;
	*text += strlen(word);
	return true;
}

static int expand(const char *word, const struct order_switch *node, char *text, size_t size,
                  struct error *error)
{
	char address[PREFIX_TEXT_SIZE];

	*text = '\0';
	while (*word) {
		if (skip(&word, "{}"))
			text_append(text, size, "%s", node->name);
		else if (!skip(&word, "{address}"))
			text_append(text, size, "%c", *word++);
		else if (node->address.version)
			text_append(text, size, "%s", prefix_address_text(&node->address, address));
		else
			return error_set(error, EINVAL, "the order gives no address for {address}");
	}
	return 0;
}

static int compose(struct command *command, const struct visit *visit, const char *const *words,
                   struct error *error)
{
	size_t count = 0, used = 0;

	do {
		char *text = command->text + used;

		if (expand(visit->runner[count], visit->node, text, sizeof(command->text) - used,
		           error))
			return -EINVAL;
		command->argv[count++] = text;
		used += strlen(text) + 1;
		if (used == sizeof(command->text))
			return error_set(error, E2BIG,
			                 "the runner is longer than the limit of %zu bytes", used);
	} while (visit->runner[count]);
	while (*words)
		command->argv[count++] = (char *)*words++;
	command->argv[count] = NULL;
	return 0;
}

/* Files, since a pipe stays open for as long as the master that ssh leaves in the background. */
static int open_streams(int streams[STREAMS], const char *input)
{
	size_t length = strlen(input);

	for (int i = 0; i < STREAMS; i++) {
		streams[i] = memfd_create("runner", MFD_CLOEXEC);
		if (streams[i] < 0)
			return -errno;
	}
	return pwrite(streams[STDIN_FILENO], input, length, 0) == (ssize_t)length ? 0 : -ENOSPC;
}

/* A runner ends with the hook, so that it does not go on writing while the undo is under way. */
static void become_runner(char *const *argv, const int streams[STREAMS], pid_t hook, int *failure)
{
	const struct rlimit limit = {RUNNER_OUTPUT_MAX, RUNNER_OUTPUT_MAX};

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	setrlimit(RLIMIT_FSIZE, &limit);
	for (int i = 0; i < STREAMS; i++)
		dup2(streams[i], i);
	if (getppid() == hook)
		execvp(argv[0], argv);
	*failure = errno;
	_exit(EXIT_NOT_RUN);
}

/* Returns the status as waitpid() gives it, or -errno. */
static int run_and_wait(char *const *argv, const int streams[STREAMS])
{
	int *failure =
		mmap(NULL, sizeof(int), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t hook = getpid();
	int status = 0;

	if (failure == MAP_FAILED)
		return -errno;

	pid_t child = fork();

	if (child == 0)
		become_runner(argv, streams, hook, failure);
	if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
		status = -errno;
	if (*failure)
		status = -*failure;
	munmap(failure, sizeof(int));
	return status;
}

static char *read_stream(int stream)
{
	struct stat about;
	char *text = fstat(stream, &about) ? NULL : calloc(about.st_size + 1, 1);

	if (text && pread(stream, text, about.st_size, 0) < 0) {
		free(text);
		return NULL;
	}
	return text;
}

/* The end of what the runner said, on one line, since the operator sees only our last. */
static void last_words(int stream, char *text, size_t size)
{
	off_t end = lseek(stream, 0, SEEK_END), room = size - 1;
	ssize_t length = pread(stream, text, room, end > room ? end - room : 0);

	while (length > 0 && strchr("\r\n ", text[length - 1]))
		length--;
	text[length > 0 ? length : 0] = '\0';
	for (char *at = text; (at = strpbrk(at, "\r\n\t"));)
		*at = ' ';
}

static int explain(int status, const char *runner, const char *program, const int streams[STREAMS],
                   struct error *error)
{
	char said[400];

	if (status < 0)
		return error_set(error, -status, "cannot run %s: %s", runner, strerror(-status));
	if (lseek(streams[STDOUT_FILENO], 0, SEEK_END) >= RUNNER_OUTPUT_MAX)
		return error_set(error, EFBIG, "%s printed more than the limit of %u MiB", program,
		                 RUNNER_OUTPUT_MAX >> 20);
	if (WIFSIGNALED(status))
		return error_set(error, EIO, "%s through %s ended by signal %d", program, runner,
		                 WTERMSIG(status));
	last_words(streams[STDERR_FILENO], said, sizeof(said));
	if (!*said)
		last_words(streams[STDOUT_FILENO], said, sizeof(said));
	return error_set(error, EIO, "%s through %s exited with %d%s%s", program, runner,
	                 WEXITSTATUS(status), *said ? ": " : "", said);
}

int runner_run(const struct visit *visit, const char *const *words, const char *input,
               char **output, struct error *error)
{
	int streams[STREAMS] = {-1, -1, -1};
	struct command command;
	int status = compose(&command, visit, words, error);

	if (status)
		return status;
	status = open_streams(streams, input);
	if (!status)
		status = run_and_wait(command.argv, streams);
	if (status)
		status = explain(status, command.argv[0], words[0], streams, error);
	else if (output && !(*output = read_stream(streams[STDOUT_FILENO])))
		status = error_set(error, ENOMEM, "out of memory");
	for (int i = 0; i < STREAMS && streams[i] >= 0; i++)
		close(streams[i]);
	return status;
}

int runner_print(const struct visit *visit, const char *const *words, FILE *out,
                 struct error *error)
{
	struct command command;
	int status = compose(&command, visit, words, error);

	for (char **word = command.argv; !status && *word; word++)
		fprintf(out, "%s%c", *word, word[1] ? ' ' : '\n');
	return status;
}
