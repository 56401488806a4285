/* Launches in a loop, through the runtime or the driver, whichever it is linked to. */
#include "../../tests/programs/mock_gpu/mock.h"

void launch_many(int count);

void launch_many(int count)
{
	for (int i = 0; i < count; i++) {
#ifdef THROUGH_RUNTIME
		cudaLaunchKernel(launch_many, (struct dim3){1, 1, 1}, (struct dim3){1, 1, 1}, NULL,
				 0, NULL);
#else
		cuLaunchKernel(launch_many, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL);
#endif
	}
}
