# SPDX-License-Identifier: GPL-2.0

.PHONY: test-boot-off test-boot-hardened
TEST_STEPS += test-boot-off test-boot-hardened

test-boot-off: build-selftests ## test a boot with firstfetch=off
	@tools/run boot --kernel $(KERNEL) boot-off

test-boot-hardened: build-selftests ## test a boot with auditing, and without debugfs
	@tools/run boot --kernel $(KERNEL) boot-hardened

.PHONY: test-no-provoking
TEST_STEPS += test-no-provoking
test-no-provoking: module ## check that the module, as it is packaged for KERNEL, cannot provoke
	@module=$$(tools/module --kernel $(KERNEL) --packaged) && test -s "$$module" && \
	if strings "$$module" | grep -E 'provok(ing|ed)'; then \
		echo "$$module has code that provokes" >&2; exit 1; \
	fi

.PHONY: test-no-mapped
TEST_STEPS += test-no-mapped
test-no-mapped: module ## check that KERNEL and its module lack the detector for mapped memory
	@kdir=$$(tools/kernel $(KERNEL)) && module=$$(tools/module --kernel $(KERNEL) --packaged) && \
	grep -q ' firstfetch_attach$$' "$$kdir/System.map" && grep -q firstfetch_attach "$$module" && \
	if grep -E 'firstfetch_mapped|ff_mapped|mapped memory' "$$kdir/System.map" "$$module"; then \
		echo "the $(KERNEL) kernel has code of the detector for mapped memory" >&2; exit 1; \
	fi
