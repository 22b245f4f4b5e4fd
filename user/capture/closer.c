// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "capture/closer.h"

#include <signal.h>

#include "util/array.h"

/* As one attachment, the links share their grace periods. */
void closer_add(struct closer *closer, struct attachment *attachment)
{
	struct attachment *all = &closer->links;

	if (!array_reserve(all->links, closer->capacity, all->nr_links + attachment->nr_links)) {
		for (size_t i = 0; i < attachment->nr_links; i++)
			all->links[all->nr_links++] = attachment->links[i];
		attachment->nr_links = 0;
	}
	attachment_close(attachment);
}

static void *close_links(void *links)
{
	attachment_close(links);
	return NULL;
}

void closer_start(struct closer *closer)
{
	sigset_t all, previous;

	closer->capacity = 0;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &previous);
	closer->is_running = !pthread_create(&closer->thread, NULL, close_links, &closer->links);
	pthread_sigmask(SIG_SETMASK, &previous, NULL);
	if (!closer->is_running)
		attachment_close(&closer->links);
}

bool closer_is_idle(struct closer *closer)
{
	if (closer->is_running && !pthread_tryjoin_np(closer->thread, NULL))
		closer->is_running = false;
	return !closer->is_running;
}

void closer_wait(struct closer *closer)
{
	if (closer->is_running)
		pthread_join(closer->thread, NULL);
	closer->is_running = false;
}
