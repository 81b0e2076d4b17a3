#include "common/service/secret.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "common/base/document.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

int secret_take(const char *text, size_t length, const char *origin, char secret[SECRET_SIZE],
                struct error *error)
{
	size_t start = 0, mark = strlen(BYTE_ORDER_MARK);

	if (length >= mark && memcmp(text, BYTE_ORDER_MARK, mark) == 0)
		start = mark;
	while (start < length && isspace((unsigned char)text[start]))
		start++;
	while (length > start && isspace((unsigned char)text[length - 1]))
		length--;
	if (start == length)
		return error_set(error, EINVAL, "%s is empty", origin);
	if (length - start >= SECRET_SIZE)
		return error_set(error, EINVAL, "%s holds more than %d characters", origin,
		                 SECRET_SIZE - 1);
	for (size_t i = start; i < length; i++)
		if (text[i] <= ' ' || text[i] > '~')
			return error_set(
				error, EINVAL,
				"%s must hold one word of printable ASCII, which byte %zu breaks",
				origin, i + 1);
	memcpy(secret, text + start, length - start);
	secret[length - start] = '\0';
	return 0;
}

int secret_load(const char *path, char secret[SECRET_SIZE], struct error *error)
{
	struct document file;
	int status = document_read(&file, path, (size_t)2 * SECRET_SIZE, error)
	                     ? secret_take(file.text, file.length, path, secret, error)
	                     : -EINVAL;

	document_close(&file);
	return status;
}
