# SPDX-License-Identifier: GPL-2.0
"""The public double fetches from shared pages that unfix.patch can put back."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Bug:
    #: The CVE, or the commit of the fix.
    id: str
    #: Its name in unfix.patch.
    switch: str
    #: Each is the arguments of one run of `traffic`, and each run must show the bug.
    traffic: tuple[str, ...]
    #: What the kernel checked and then read again, as the detector names it.
    field: str


_NUM_SGE = "rxe_recv_wqe.dma.num_sge"

BUGS = (
    Bug("8c68ae3b22fa", "ublk-io-cmd", ("ublk-add ublk-io ublk-delete",), "ublksrv_io_cmd.q_id"),
    Bug("0d033770d43a", "kvm-sync-regs", ("kvm",), "kvm_sregs.cr4"),
    Bug("d58d82bd0efd", "uring-cmd-op", ("uring-socket",), "io_uring_sqe.cmd_op"),
    Bug("CVE-2025-39816", "uring-buffer-len", ("uring-buffers",), "io_uring_buf.len"),
    Bug("CVE-2026-31700", "packet-vnet-hdr", ("packet-tx",), "virtio_net_hdr.hdr_len"),
    Bug("CVE-2026-53250", "xdp-metadata", ("xdp",), "xsk_tx_metadata.request.csum_start"),
    Bug("CVE-2026-45975", "ublk-ctrl-cmd", ("ublk-control",), "ublksrv_ctrl_cmd.len"),
    Bug("CVE-2026-74377", "rxe-rq", ("rxe-rq",), _NUM_SGE),
    Bug("CVE-2026-74378", "rxe-srq", ("rxe-srq",), _NUM_SGE),
    Bug("a4368022a3ac", "rxe-copy", ("rxe-rq", "rxe-srq"), _NUM_SGE),
)
