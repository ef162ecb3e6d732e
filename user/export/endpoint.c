#include "export/endpoint.h"

#include <curl/curl.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <inttypes.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/macros.h"
#include "base/text.h"
#include "base/version.h"

#define CONNECT_SECONDS 10L
#define POST_SECONDS 30L
#define LONGEST_RETRY_AFTER 1800

/* clang-format off */
#define LIBCURL_FUNCTIONS(X)                                                                   \
	X(global_init) X(global_cleanup) X(free) X(slist_append) X(slist_free_all)             \
	X(easy_init) X(easy_cleanup) X(easy_setopt) X(easy_getinfo) X(easy_perform)            \
	X(easy_escape) X(easy_strerror) X(url) X(url_set) X(url_get) X(url_cleanup)
/* clang-format on */

#define LIBCURL_MEMBER(name) __typeof__(curl_##name) *name;

struct libcurl {
	LIBCURL_FUNCTIONS(LIBCURL_MEMBER)
};

struct endpoint {
	struct libcurl lib;
	const struct credentials *credentials;
	CURL *curl;
	struct curl_slist *headers;
	char *url;
	int ca_file; /* or -1 */
	char failure[CURL_ERROR_SIZE];
	char reply[16 * KIB]; /* more than is shown, so no secret is cut before it is hidden */
	size_t reply_size;
};

#define FIND(name) is_whole &= (libcurl->name = dlsym(library, "curl_" #name)) != NULL;

/*
 * Only when there is something to push. It brings some thirty libraries, which would double the
 * time that jitprof takes to start, and have no business in a root process that sends nothing.
 */
static bool libcurl_load(struct libcurl *libcurl, struct error *error)
{
	void *library = dlopen("libcurl.so.4", RTLD_NOW);
	bool is_whole = true;

	if (!library)
		return error_fail(error, "--push needs libcurl: %s; install libcurl4", dlerror());
	LIBCURL_FUNCTIONS(FIND)
	return is_whole ||
	       error_fail(error, "this libcurl is too old for --push; install 7.66 or later");
}

static size_t keep_reply(char *data, size_t size, size_t count, void *context)
{
	struct endpoint *endpoint = context;
	size_t kept = MIN(size * count, sizeof(endpoint->reply) - 1 - endpoint->reply_size);

	memcpy(endpoint->reply + endpoint->reply_size, data, kept);
	endpoint->reply_size += kept;
	return size * count;
}

static int should_abandon(void *abandon, curl_off_t a, curl_off_t b, curl_off_t c, curl_off_t d)
{
	(void)a, (void)b, (void)c, (void)d;
	return *(const atomic_bool *)abandon;
}

/* The URL is never quoted, in case it holds a password. */
static bool check_url(const struct libcurl *lib, const char *url, struct error *error)
{
	CURLU *parsed = lib->url();
	char *user = NULL;
	bool is_sound = (text_after(url, "http://") || text_after(url, "https://")) &&
			!strpbrk(url, "?#") && !lib->url_set(parsed, CURLUPART_URL, url, 0);
	bool has_user = !lib->url_get(parsed, CURLUPART_USER, &user, 0);

	lib->free(user);
	lib->url_cleanup(parsed);
	if (!is_sound)
		return error_fail(
			error,
			"bad URL for --push; give the server's, such as http://localhost:4040");
	return !has_user ||
	       error_fail(error, "the URL for --push has a user in it, which ps would show to all; "
				 "set JITPROF_PUSH_USER and JITPROF_PUSH_PASSWORD");
}

static void add_header(struct endpoint *endpoint, const char *start, const char *value)
{
	AUTO_FREE char *header = value ? alloc_printf("%s%s", start, value) : NULL;

	if (header && !(endpoint->headers = endpoint->lib.slist_append(endpoint->headers, header)))
		alloc_fail();
}

static void configure(struct endpoint *endpoint, const atomic_bool *abandon)
{
	char *const *values = endpoint->credentials->values;
	const struct libcurl *lib = &endpoint->lib;
	CURL *curl = endpoint->curl;

	add_header(endpoint, "Content-Type: ", "application/octet-stream");
	add_header(endpoint, "Expect:", "");
	add_header(endpoint, "Authorization: Bearer ", values[CREDENTIAL_TOKEN]);
	add_header(endpoint, "X-Scope-OrgID: ", values[CREDENTIAL_TENANT]);
	lib->easy_setopt(curl, CURLOPT_HTTPHEADER, endpoint->headers);
	lib->easy_setopt(curl, CURLOPT_USERNAME, values[CREDENTIAL_USER]);
	lib->easy_setopt(curl, CURLOPT_PASSWORD, values[CREDENTIAL_PASSWORD]);
	lib->easy_setopt(curl, CURLOPT_USERAGENT, "jitprof/" VERSION);
	lib->easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
	lib->easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, CONNECT_SECONDS);
	lib->easy_setopt(curl, CURLOPT_TIMEOUT, POST_SECONDS);
	lib->easy_setopt(curl, CURLOPT_ERRORBUFFER, endpoint->failure);
	lib->easy_setopt(curl, CURLOPT_WRITEFUNCTION, keep_reply);
	lib->easy_setopt(curl, CURLOPT_WRITEDATA, endpoint);
	lib->easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, should_abandon);
	lib->easy_setopt(curl, CURLOPT_XFERINFODATA, abandon);
	lib->easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
}

struct endpoint *endpoint_create(const char *url, const struct credentials *credentials,
				 const atomic_bool *abandon, struct error *error)
{
	struct libcurl lib;

	if (!libcurl_load(&lib, error) || !check_url(&lib, url, error))
		return NULL;

	struct endpoint *endpoint = alloc_one(struct endpoint);
	AUTO_FREE char *base = alloc_string(url);

	while (text_ends_with(base, "/"))
		base[strlen(base) - 1] = '\0';
	endpoint->url =
		alloc_printf("%s%s", base, text_ends_with(base, "/ingest") ? "" : "/ingest");
	endpoint->lib = lib;
	endpoint->ca_file = -1;
	endpoint->credentials = credentials;
	if (endpoint->lib.global_init(CURL_GLOBAL_DEFAULT) ||
	    !(endpoint->curl = endpoint->lib.easy_init()))
		alloc_fail();
	configure(endpoint, abandon);
	return endpoint;
}

void endpoint_destroy(struct endpoint *endpoint)
{
	if (!endpoint)
		return;
	endpoint->lib.easy_cleanup(endpoint->curl);
	endpoint->lib.slist_free_all(endpoint->headers);
	endpoint->lib.global_cleanup();
	cleanup_fd(&endpoint->ca_file);
	free(endpoint->url);
	free(endpoint);
}

/* Pyroscope answers 422 to a bad profile, to its own faults, and before 2.2 to its rate limit. */
enum post_verdict endpoint_verdict(long status, const char *reply)
{
	if (status / 100 == 2)
		return POST_ACCEPTED;
	if (status == 422)
		return strstr(reply, "resource_exhausted") ? POST_TRY_AGAIN : POST_TRY_A_FEW_TIMES;
	return status == 408 || status == 429 || status >= 500 ? POST_TRY_AGAIN : POST_REFUSED;
}

static struct post_result judge_reply(struct endpoint *endpoint)
{
	struct post_result result;
	curl_off_t seconds = 0;
	long status = 0;

	endpoint->lib.easy_getinfo(endpoint->curl, CURLINFO_RESPONSE_CODE, &status);
	endpoint->lib.easy_getinfo(endpoint->curl, CURLINFO_RETRY_AFTER, &seconds);
	endpoint->reply[endpoint->reply_size] = '\0';
	result.verdict = endpoint_verdict(status, endpoint->reply);
	result.retry_after = seconds > 0 ? (uint64_t)MIN(seconds, LONGEST_RETRY_AFTER) * SECOND : 0;
	credentials_redact(endpoint->credentials, endpoint->reply);
	snprintf(result.why, sizeof(result.why), "HTTP %ld %.400s", status, endpoint->reply);
	return result;
}

/*
 * libcurl gets the file by descriptor, or it would walk the path itself. The file may be renewed,
 * so it is looked up for each post; the number stays, so that the connection does.
 */
static bool renew_ca_file(struct endpoint *endpoint, struct error *error)
{
	AUTO_CLOSE int fd = credentials_open_ca_file(endpoint->credentials, error);

	if (fd < 0)
		return false;
	if (endpoint->ca_file < 0)
		endpoint->ca_file = take_fd(&fd);
	else
		dup3(fd, endpoint->ca_file, O_CLOEXEC);
	endpoint->lib.easy_setopt(endpoint->curl, CURLOPT_CAINFO, FD_PATH(endpoint->ca_file));
	return true;
}

struct post_result endpoint_post(struct endpoint *endpoint, const struct pyroscope_request *request)
{
	struct post_result failed = { .verdict = POST_TRY_AGAIN };
	struct error error;

	if (endpoint->credentials->values[CREDENTIAL_CA_FILE] && !renew_ca_file(endpoint, &error)) {
		snprintf(failed.why, sizeof(failed.why), "%.500s", error.message);
		return failed;
	}

	char *name = endpoint->lib.easy_escape(endpoint->curl, request->name, 0);
	uint64_t from = request->from / SECOND, until = MAX(request->until / SECOND, from + 1);
	AUTO_FREE char *url = alloc_printf("%s?name=%s&from=%" PRIu64 "&until=%" PRIu64
					   "&format=pprof&spyName=jitprof",
					   endpoint->url, name, from, until);

	endpoint->lib.free(name);
	endpoint->lib.easy_setopt(endpoint->curl, CURLOPT_URL, url);
	endpoint->lib.easy_setopt(endpoint->curl, CURLOPT_POSTFIELDS, request->body.bytes.items);
	endpoint->lib.easy_setopt(endpoint->curl, CURLOPT_POSTFIELDSIZE,
				  (long)request->body.bytes.count);
	endpoint->reply_size = 0;

	CURLcode code = endpoint->lib.easy_perform(endpoint->curl);

	if (code == CURLE_OK)
		return judge_reply(endpoint);
	snprintf(failed.why, sizeof(failed.why), "%s",
		 *endpoint->failure ? endpoint->failure : endpoint->lib.easy_strerror(code));
	return failed;
}
