"""Profiles Kokkos programs from Python, and reads their profiles as tables for pandas."""

from ._command import Error
from ._live import enable, region
from ._profile import Profile, Table, read

__all__ = ["Error", "Profile", "Table", "enable", "read", "region"]
