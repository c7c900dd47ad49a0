/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's own assembly, from which asm.mk makes Rust macros. */
#include <asm/asm.h>
#include <asm/smap.h>

RUST_MACRO(stac, ASM_STAC)
RUST_MACRO(clac, ASM_CLAC)
RUST_MACRO(on_fault, _ASM_EXTABLE_UA(FROM, TO))
