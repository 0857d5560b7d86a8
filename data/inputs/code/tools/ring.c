/* 固定容量的环形缓冲区：写满以后，新的数据覆盖最旧的数据。 */
#include <stddef.h>

#define CAPACITY 64

struct ring {
	int items[CAPACITY];
	size_t first, count;
};

void ring_push(struct ring *ring, int item)
{
	ring->items[(ring->first + ring->count) % CAPACITY] = item;
	if (ring->count < CAPACITY)
		ring->count++;
	else
		ring->first = (ring->first + 1) % CAPACITY;
}
