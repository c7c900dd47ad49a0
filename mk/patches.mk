# SPDX-License-Identifier: GPL-2.0

PATCH ?= core

.PHONY: patch-tree patches test-variants

patch-tree: setup ## make a patched kernel tree to edit, and print its path (or TREE=DIR)
	@tools/patches tree $(TREE)

patches: ## write that tree's edits into core-hooks.patch (or PATCH=inspect)
	@tools/patches refresh --patch $(PATCH) $(TREE)

test-variants: setup ## compile the patched files with GCC, with the option off, and for PREEMPT_RT
	@tools/variants
