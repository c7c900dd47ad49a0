/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How a program in the guest talks to the plugin. A marker is `nopl DISPLACEMENT(%rax)` with a
 * displacement that no compiler emits, so it does nothing where there is no plugin.
 */
#ifndef MARKER_H
#define MARKER_H

#define MARKER_BASE 0x46466500

enum marker {
	/* Starts to watch the kernel. That takes effect a little later, and lasts. */
	MARKER_WATCH,
	/* These two surround one call. */
	MARKER_BEGIN,
	MARKER_END,
	/* Writes a line with the sums over the calls since the last such line. */
	MARKER_REPORT,
	MARKERS,
};

#define mark(marker) ({									\
	asm volatile("nopl %c0(%%rax)" : : "i"(MARKER_BASE + (marker)) : "memory");	\
})

#endif /* MARKER_H */
