/* The probes of one interpreter file, which any number of processes may share. */
#pragma once

#include "tracer/probes.h"

struct interpreter_probes {
	uint32_t index;
	struct probe_file file;
	struct attachment_list definitions;
};

/* Registers the interpreter. `probes->file` has the offset of each site, which count from 1. */
int interpreter_probes_prepare(struct tracer *tracer, struct interpreter_settings *settings,
			       struct interpreter_probes *probes);

/* Adds what keeps the probes in the process to `held`. Its children inherit them if they can. */
int interpreter_probes_attach(struct tracer *tracer, struct interpreter_probes *probes, pid_t pid,
			      struct attachment_list *held);

void interpreter_probes_free(struct tracer *tracer, struct interpreter_probes *probes);
void attachments_release(struct tracer *tracer, struct attachment_list *attachments);
