"""Every DuckDB connection is made here, so that none can install an extension or look into Python."""

from typing import TYPE_CHECKING

from designer import limits

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_MACROS = """
CREATE MACRO _filled(x) AS CASE WHEN trim(x::VARCHAR) <> '' THEN x END;
CREATE MACRO _unrounded(x DOUBLE) AS x::DOUBLE, (x) AS x;
CREATE MACRO _exact(x DOUBLE) AS printf('%.15g', x)::DECIMAL(38, 15), (x) AS x;
"""


def connect(megabytes: int, spill_folder: str = "") -> "DuckDBPyConnection":
    import duckdb

    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "threads": 1,
            "memory_limit": f"{megabytes}MB",
            "temp_directory": spill_folder,
            "max_temp_directory_size": f"{limits.SPILL_MEGABYTES.value}MB",
            "ieee_floating_point_ops": False,  # so that a division by zero is an error
        }
    )
    connection.execute(f"SET errors_as_json = true; SET enable_progress_bar = false; {_MACROS}")
    return connection


def seal(connection: "DuckDBPyConnection") -> None:
    """From here on it opens no file and no address, and can't be told to."""
    connection.execute(
        "SET enable_external_access = false; SET allowed_configs = ['memory_limit', 'max_execution_time'];"
        "SET lock_configuration = true"
    )


def quoted(text: str) -> str:
    return "'" + text.replace("'", "''").replace("\0", "' || chr(0) || '") + "'"


def named(name: str) -> str:
    return '"' + name.replace('"', '""').replace("\0", "") + '"'
