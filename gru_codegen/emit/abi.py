"""The C entry points' version and status codes, shared by the templates and the loader."""

from enum import IntEnum

ABI_VERSION = 1


class Status(IntEnum):
    SUCCESS = 0
    BAD_SHAPE = 1
    TOO_FEW_CORES = 2
    NULL_POINTER = 3
    WORKSPACE_TOO_SMALL = 4
    KERNEL_FAULT = 5
    LAUNCH_REFUSED = 6
    TOO_MANY_CORES = 7
