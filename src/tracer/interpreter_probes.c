#include "tracer/interpreter_probes.h"

#include <errno.h>
#include <unistd.h>

#define SITE_OF(cookie) ((cookie) >> 16)

int interpreter_probes_prepare(struct tracer *tracer, struct interpreter_settings *settings,
			       struct interpreter_probes *probes)
{
	bool shares_cookie = probes_can_be_inherited(tracer);
	int index;

	for (size_t site = 1; site <= probes->file.offsets.count; site++) {
		uint8_t *slot =
			&settings->site_at[probes->file.offsets.items[site - 1] % PAGE_BYTES];

		probes->file.cookies.items[site - 1] =
			PYTHON_COOKIE(0, *slot || !shares_cookie ? site : 0);
		if (!*slot)
			*slot = (uint8_t)site;
	}
	index = tracer_add_interpreter(tracer, settings);
	if (index < 0)
		return index;
	probes->index = (uint32_t)index;
	vec_for(cookie, &probes->file.cookies)
		*cookie |= probes->index;
	return 0;
}

static int hold(struct attachment_list *held, struct attachment *attachment)
{
	if (!attachment)
		return -errno;
	vec_push(held, attachment);
	return 0;
}

static int define_with_cookie(struct tracer *tracer, struct interpreter_probes *probes,
			      uint64_t cookie)
{
	struct probe_file part = {.fd = probes->file.fd};
	int error;

	for (size_t i = 0; i < probes->file.offsets.count; i++) {
		if (probes->file.cookies.items[i] == cookie)
			probe_file_add(&part, probes->file.offsets.items[i], cookie);
	}
	error = hold(&probes->definitions, probes_define(tracer, PROGRAM_PYTHON, &part, 1, cookie));
	probe_file_free(&part);
	return error;
}

/* One event holds all sites, but for any that has the page offset of an earlier one. */
static int define(struct tracer *tracer, struct interpreter_probes *probes)
{
	bool has_shared = false;
	int error = 0;

	vec_for(cookie, &probes->file.cookies) {
		if (!error && (SITE_OF(*cookie) || !has_shared))
			error = define_with_cookie(tracer, probes, *cookie);
		has_shared |= !SITE_OF(*cookie);
	}
	if (error)
		attachments_release(tracer, &probes->definitions);
	return error;
}

int interpreter_probes_attach(struct tracer *tracer, struct interpreter_probes *probes, pid_t pid,
			      struct attachment_list *held)
{
	int error;

	if (!probes_can_be_inherited(tracer))
		return hold(held, probes_attach(tracer, PROGRAM_PYTHON, &probes->file, pid));
	error = probes->definitions.count ? 0 : define(tracer, probes);
	vec_for(definition, &probes->definitions) {
		/* A definition is held by an event on our own process. */
		if (!error && pid != getpid())
			error = hold(held, probes_follow(*definition, pid));
	}
	return error;
}

void attachments_release(struct tracer *tracer, struct attachment_list *attachments)
{
	vec_for(attachment, attachments)
		tracer_release(tracer, *attachment);
	vec_free(attachments);
}

void interpreter_probes_free(struct tracer *tracer, struct interpreter_probes *probes)
{
	attachments_release(tracer, &probes->definitions);
	probe_file_free(&probes->file);
}
