"""The native operator: a C++ library that serves each call that is like an earlier one. docs/internals/launch.md."""
