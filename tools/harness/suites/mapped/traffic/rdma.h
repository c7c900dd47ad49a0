/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RDMA_H
#define RDMA_H

/* The RDMA device is on one end of a veth pair, which has the receiver's addresses. */
#define RDMA_DEVICE "traffic"
#define RDMA_INTERFACE "traffic0"
#define PEER_INTERFACE "traffic1"

void with_rdma_device(const char *driver, void (*run)(void));

#endif
