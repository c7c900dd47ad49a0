# SPDX-License-Identifier: GPL-2.0

.PHONY: test-boot-off test-boot-hardened survey
TEST_STEPS += test-boot-off test-boot-hardened

test-boot-off: build-selftests ## test a boot with firstfetch=off
	@tools/vm --kernel $(KERNEL) --append firstfetch=off -- \
		build/selftests/kselftest/firstfetch/boot_off.sh

test-boot-hardened: build-selftests ## test a boot with auditing, and without debugfs
	@tools/vm --kernel $(KERNEL) --append 'audit=1 debugfs=off' -- \
		build/selftests/kselftest/firstfetch/boot_hardened.sh

survey: setup-test setup-stress module ## list the double fetches that stock kernel code makes
	@suites=$$(tools/upstream/build) && \
		tools/vm --timeout 900 --load=mode=detect -- tools/detector/survey "$$suites"
