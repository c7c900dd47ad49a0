// SPDX-License-Identifier: GPL-2.0
/* Keeps a transfer through pinned pages true to what a monitor was shown. */
#include <linux/firstfetch_monitor.h>
#include <linux/highmem.h>
#include <linux/memcontrol.h>
#include <linux/mm.h>
#include <linux/swap.h>
#include <linux/uaccess.h>
#include <linux/uio.h>

#include "internal.h"

static void let_go(struct page *page, bool pinned)
{
	if (pinned)
		unpin_user_page(page);
	else
		put_page(page);
}

/*
 * A page with the @n bytes that the scope fetches at @src, at the same offset.
 * It can end up in a pipe and be stolen from there, so it is charged and listed
 * like one that has left the page cache.
 */
static struct page *snapshot(const char __user *src, size_t n, bool nofault, bool pinned)
{
	struct folio *folio = folio_alloc(GFP_KERNEL | __GFP_ZERO, 0);
	int err;

	if (!folio)
		return ERR_PTR(-ENOMEM);
	err = mem_cgroup_charge(folio, current->mm, GFP_KERNEL);
	if (nofault)
		pagefault_disable();
	if (!err && copy_from_user(folio_address(folio) + offset_in_page(src), src, n))
		err = -EFAULT;
	if (nofault)
		pagefault_enable();
	if (!err) {
		folio_mark_uptodate(folio);
		folio_add_lru(folio);
		err = try_grab_folio(folio, 1, pinned ? FOLL_PIN : FOLL_GET);
	}
	folio_put(folio);
	return err ? ERR_PTR(err) : &folio->page;
}

/**
 * firstfetch_pinned - account for user pages that an iterator hands out
 * @i: the iterator
 * @pages: the pages, of which some may be replaced
 * @addr: the first byte of the transfer, which is in the first page
 * @n: its length
 * @pinned: whether the pages are pinned, or only referenced
 *
 * Whoever reads the pages goes round the accessors, and would send bytes that
 * have changed since a monitor saw them. Give it a copy of each such page.
 *
 * Return: 0, or an error after all the pages have been released.
 */
int firstfetch_pinned(const struct iov_iter *i, struct page **pages, unsigned long addr,
		      size_t n, bool pinned)
{
	size_t count = DIV_ROUND_UP(offset_in_page(addr) + n, PAGE_SIZE), len;
	const char __user *src = (const char __user *)addr;
	struct page *copy;

	if (i->data_source == ITER_DEST) {
		if (firstfetch_writes())
			firstfetch_wrote(src, ERR_PTR(-ENODATA), n);
		return 0;
	}
	if (!firstfetch_holds(src, n))
		return 0;
	for (size_t k = 0; k < count; k++, src += len, n -= len) {
		len = min(n, PAGE_SIZE - offset_in_page(src));
		if (!firstfetch_holds(src, len))
			continue;
		copy = snapshot(src, len, i->nofault, pinned);
		if (IS_ERR(copy)) {
			while (count--)
				let_go(pages[count], pinned);
			return PTR_ERR(copy);
		}
		let_go(pages[k], pinned);
		pages[k] = copy;
	}
	return 0;
}
