# SPDX-License-Identifier: GPL-2.0

PREFIX ?= /usr/local
PRODUCT_KERNEL = $(if $(KDIR),--kdir '$(KDIR)',--kernel $(KERNEL))

.PHONY: install package test-lintian test-package

# With KDIR the toolchain is the user's affair, and there is nothing to set up.
install: $(if $(KDIR),,$(KERNEL_SETUP)) ## install the module and the command (KDIR, DESTDIR, PREFIX)
	@tools/run install $(PRODUCT_KERNEL) --prefix '$(PREFIX)' --destdir '$(or $(DESTDIR),/)'

package: $(if $(KDIR),,setup-package $(KERNEL_SETUP)) ## make Debian packages in build/packages (KERNEL=debian or own; KDIR)
	@tools/run package $(PRODUCT_KERNEL)

test-lintian: setup-lintian package ## make the packages, and fail if lintian finds an error in them
	lintian --allow-root --fail-on error $(BUILD)/packages/*.deb

test-package: setup-trial ## take a fresh Debian machine through the last commit's packages (KERNEL, GENERATORS)
	@tools/run try-packages --kernel $(KERNEL) $(GENERATORS)
