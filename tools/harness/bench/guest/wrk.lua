-- SPDX-License-Identifier: GPL-2.0
-- Prints wrk's totals. There is no per-request hook, which would add to every request.
function done(summary)
	local errors = summary.errors
	print(string.format("requests=%d bytes=%d errors=%d", summary.requests, summary.bytes,
		errors.connect + errors.read + errors.write + errors.status + errors.timeout))
end
