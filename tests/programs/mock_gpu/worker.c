/* Launches from threads that have no Python frames, as PyTorch's autograd threads do. */
#include <pthread.h>

#include "mock.h"

#define THREADS 8

void launch_in_threads(void *function, long count);

struct job {
	void *function;
	long count;
};

static void *launch(void *argument)
{
	const struct job *job = argument;

	pthread_setname_np(pthread_self(), "pt_autograd");
	for (long i = 0; i < job->count; i++)
		cuLaunchKernel(job->function, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL);
	return NULL;
}

void launch_in_threads(void *function, long count)
{
	struct job job = {function, count};
	pthread_t threads[THREADS];

	for (int i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, launch, &job);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}
