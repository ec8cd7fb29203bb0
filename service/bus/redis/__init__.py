"""The bus of several workers or nodes: one Redis stream that all of them write and read.

Redis is trusted only to put entries in order, since it may lose or rewind them at any time. It
holds no locks, leases or tables, and its clock is not used.

- Each worker numbers its entries, so a reader sees for itself what it has missed or has twice.
- Each worker writes a heartbeat. Another is dead if it is silent while we hear our own.
- An id goes to the first stream whose start is read. A later one waits, or is told to give up.
- A reader in doubt asks each worker which calls it has, and believes that worker alone.
"""
