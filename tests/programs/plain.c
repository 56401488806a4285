/* A library with no Python in it, for ctypes and --probe. */
#include <pthread.h>
#include <unistd.h>

#define EXPORTED __attribute__((noinline, visibility("default")))

int plain_inner(int value);
int plain_outer(int value);
int plain_nap(int microseconds);
void plain_in_thread(void);

EXPORTED int plain_inner(int value)
{
	return value + 1;
}

EXPORTED int plain_outer(int value)
{
	return plain_inner(value) + plain_inner(value + 1);
}

/* It ends in a jump into another library, where no probe sees it return. */
EXPORTED int plain_nap(int microseconds)
{
	return usleep((useconds_t)microseconds);
}

static void *call_inner(void *nothing)
{
	for (int i = 0; i < 7; i++)
		plain_inner(i);
	return nothing;
}

EXPORTED void plain_in_thread(void)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, call_inner, NULL) == 0)
		pthread_join(thread, NULL);
}
