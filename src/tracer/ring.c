/*
 * Reads the BPF ring buffer. libbpf's reader publishes its position after every record and chases
 * the writer to the last one, which makes each probe miss the cache. This one does both once a
 * batch.
 */
#include <errno.h>
#include <linux/bpf.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tracer/internal.h"

int ring_open(struct ring *ring, int fd, size_t size)
{
	/* Edge-triggered: a ring that holds anything at all counts as readable. */
	struct epoll_event wanted = {.events = EPOLLIN | EPOLLET};
	void *consumer = mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	void *producer;

	if (consumer == MAP_FAILED)
		return -errno;
	ring->consumer = consumer;
	/* The data is mapped twice in a row, so that no record wraps. */
	producer = mmap(NULL, PAGE_BYTES + 2 * size, PROT_READ, MAP_SHARED, fd, PAGE_BYTES);
	if (producer == MAP_FAILED)
		return -errno;
	ring->producer = producer;
	ring->data = (const uint8_t *)producer + PAGE_BYTES;
	ring->size = size;
	ring->poll_fd = epoll_create1(EPOLL_CLOEXEC);
	return epoll_ctl(ring->poll_fd, EPOLL_CTL_ADD, fd, &wanted) == 0 ? 0 : -errno;
}

void ring_close(struct ring *ring)
{
	if (ring->consumer)
		munmap(ring->consumer, PAGE_BYTES);
	if (ring->producer) {
		munmap((void *)ring->producer, PAGE_BYTES + 2 * ring->size);
		close(ring->poll_fd);
	}
}

size_t tracer_drain(struct tracer *tracer, size_t limit, event_handler *handle, void *context)
{
	struct ring *ring = &tracer->ring;
	unsigned long end = __atomic_load_n(ring->producer, __ATOMIC_ACQUIRE);
	unsigned long position = *ring->consumer;
	size_t count = 0;

	for (; position < end && count < limit; count++) {
		const uint8_t *record = ring->data + (position & (ring->size - 1));
		uint32_t header = __atomic_load_n((const uint32_t *)record, __ATOMIC_ACQUIRE);
		uint32_t size = header & ~(uint32_t)BPF_RINGBUF_DISCARD_BIT;

		if (header & BPF_RINGBUF_BUSY_BIT)
			break;
		if (!(header & BPF_RINGBUF_DISCARD_BIT))
			handle(context, (const struct event *)(record + BPF_RINGBUF_HDR_SZ), size);
		position += (size + BPF_RINGBUF_HDR_SZ + 7) & ~7UL;
	}
	__atomic_store_n(ring->consumer, position, __ATOMIC_RELEASE);
	return count;
}

void tracer_wait(struct tracer *tracer, int milliseconds)
{
	struct epoll_event ready;

	epoll_wait(tracer->ring.poll_fd, &ready, 1, milliseconds);
}
