# SPDX-License-Identifier: GPL-2.0

PATCH ?= core

.PHONY: patch-tree patches test-series test-supported test-releases test-variants
TEST_STEPS += test-series
# Only apt can fetch Debian's other releases.
TEST_STEPS += $(if $(shell command -v apt-get),--beside=test-supported)

patch-tree: setup-patches ## make a git tree with the patches' commits, and print its path (or TREE=DIR)
	@tools/run patches tree $(TREE)

patches: setup-patches ## generate the series from kernel/, after saving that tree's edits there (PATCH=inspect, COMMIT=N)
	@tools/run patches refresh --patch $(PATCH) $(if $(COMMIT),--commit $(COMMIT)) $(TREE)

test-series: setup-patches ## check that the series are up to date, and that git am and patch -p1 apply them alike
	@tools/run patches fresh
	@tools/run patches check

test-releases: setup-patches ## check that they apply so to every release of this Linux that Debian offers
	@tools/run patches releases

test-supported: setup-patches ## as test-releases, but a release newer than those supported only warns
	@tools/run patches releases --supported

test-variants: setup ## compile each commit, and other configurations; VARIANTS="gcc um ..." picks some
	@tools/variants $(VARIANTS)
