"""Projects that run a kernel without this package: a CMake project, and a cann-bench submission."""

from gru_codegen.export.c_project import c_project
from gru_codegen.export.folder import write_export
from gru_codegen.export.submission import submission

__all__ = ["c_project", "submission", "write_export"]
