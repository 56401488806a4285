/* Each command has a file of its own, and returns the exit status. */
#pragma once

int trace_main(int count, char **arguments);
int top_main(int count, char **arguments);
int report_main(int count, char **arguments);
int diff_main(int count, char **arguments);
int doctor_main(int count, char **arguments);
int licenses_main(int count, char **arguments);
