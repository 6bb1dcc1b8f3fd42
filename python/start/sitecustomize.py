"""`kokkoscope run` puts this on the path of any Python that it starts, of whatever version."""

import os
import sys

try:
    if hasattr(sys, "addaudithook"):
        __import__("kokkoscope_versions").follow_loads()
finally:
    sys.path[:] = [it for it in sys.path if it != os.path.dirname(__file__)]

# This file has hidden the installation's own, if there is one.
this = sys.modules.pop("sitecustomize")
try:
    __import__("sitecustomize")
except ImportError as error:
    sys.modules["sitecustomize"] = this
    if getattr(error, "name", "sitecustomize") != "sitecustomize":
        raise
