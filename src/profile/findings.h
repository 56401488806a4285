/* What a report concludes from a whole tree, before that is narrowed. */
#pragma once

#include "profile/report.h"

void find_split(struct report_process *process);
void find_stalls(struct report_process *process);
void find_step_causes(const struct steps *steps, struct report_process *process);

/* Keeps what the user asked to see. The nodes' own figures must be corrected already. */
void narrow(struct report_process *process, const struct narrowing *narrowing);

void list_warnings(const struct profile *profile, struct report *report);

void summarise_gpu(struct report_process *process);
/* For a CUDA call: it waits, or is inside one that does. */
bool waits_for_gpu(const struct report_process *process, const struct report_node *node);
