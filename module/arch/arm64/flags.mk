# SPDX-License-Identifier: GPL-2.0

# As in the kernel's C, a function that calls no other needs no frame. Most steps of a hook only jump.
rustflags-remove-y := -Cforce-frame-pointers=y
rustflags-y += -Zunstable-options -Cforce-frame-pointers=non-leaf
