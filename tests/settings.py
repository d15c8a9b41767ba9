"""The real settings, in a data folder of their own and with none of the developer's connections."""

import atexit
import os
import shutil
import sys
import tempfile

# The tests start hundreds of processes. Without bytecode on disk, each would compile Django and openai for itself.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False

for name in list(os.environ):
    if name.startswith(("BRANCHLINE_", "OPENAI_", "OTEL_")):
        del os.environ[name]
os.environ["BRANCHLINE_EMBEDDING_MODEL"] = "off"  # no test downloads a model unless it asks for one
os.environ["BRANCHLINE_HOME"] = tempfile.mkdtemp(prefix="branchline-test-")
atexit.register(shutil.rmtree, os.environ["BRANCHLINE_HOME"], ignore_errors=True)
# Set by `python -m tests.support.services COMMAND`, to run the tests on PostgreSQL, Redis and S3.
addresses = {name.removeprefix("TEST_"): url for name, url in os.environ.items() if name.startswith("TEST_BRANCHLINE_")}
os.environ |= addresses

from designer.project.settings import *  # noqa: E402, F403
from designer.project.settings import DATABASES, HOME  # noqa: E402

for name in addresses:  # the servers that tests start keep to their own data folders
    del os.environ[name]
if not addresses:
    # A file, because the engine reaches the database from several threads.
    DATABASES["default"]["TEST"] = {"NAME": HOME / "test.sqlite3"}
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"  # it needn't outlast a power cut
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
