/* The sections of the text report that have files of their own. */
#pragma once

#include "output/page.h"

void text_write_tree(struct page *page, const struct report_process *process);
void text_write_split(struct page *page, const struct report_process *process);
void text_write_steps(struct page *page, const struct report_process *process);
void text_write_stalls(struct page *page, const struct report_process *process);
void text_write_gpu(struct page *page, const struct report_process *process);
void text_write_libraries(struct page *page, const struct report_process *process);

/* "from f (file.py:12) < g < h", as far as the line allows. */
void text_put_callers(struct page *page, const struct report_process *process,
		      const struct report_node *node, int32_t line);
