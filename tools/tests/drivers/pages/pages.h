/* SPDX-License-Identifier: GPL-2.0 */
/* The interface of /dev/pages, which reads shared pages in every way that test_mapped.py checks. */
#ifndef PAGES_H
#define PAGES_H

/* Each is an offset for mmap(), in pages. */
enum page_kind { INSERTED, REMAPPED_SLAB, FAULTED_PFN, VMALLOCED, NR_KINDS };

/* Each is an ioctl. */
enum request {
	READ_EACH_KIND = 0x7000,	/* twice from each kind of page */
	READ_IN_EACH_WAY,		/* the rest of what must be reported */
	READ_HARMLESSLY,		/* in ways that are no double fetch */
	READ_AFTER_FORK,		/* twice from REMAPPED_SLAB */
	READ_AFTER_UNMAP,		/* twice from each kind of page */
	PIN,				/* the page at the argument */
	READ_PINNED,			/* twice, and unpin it */
};

#endif
