"""Installing needs no compiler on any platform that the README names."""

import tomllib
from pathlib import Path

import pytest
from packaging import tags
from packaging.markers import Marker
from packaging.utils import parse_wheel_filename

PACKAGES = tomllib.loads((Path(__file__).parents[1] / "uv.lock").read_text())["package"]


def linux(machine):
    return [f"manylinux_2_{minor}_{machine}" for minor in range(5, 36)] + [
        f"manylinux{year}_{machine}" for year in (1, 2010, 2014)
    ]


PLATFORMS = {
    "Linux x86": ("linux", "x86_64", linux("x86_64")),
    "Linux ARM": ("linux", "aarch64", linux("aarch64")),
    "macOS Intel": ("darwin", "x86_64", list(tags.mac_platforms((15, 0), "x86_64"))),
    "macOS ARM": ("darwin", "arm64", list(tags.mac_platforms((15, 0), "arm64"))),
    "Windows x86": ("win32", "AMD64", ["win_amd64"]),
    "Windows ARM": ("win32", "ARM64", ["win_arm64"]),
}


def installed(environment):
    """What `uv run` installs: the project with its development group."""
    project = next(package for package in PACKAGES if package["name"] == "branchline")
    waiting, found = [*project["dependencies"], *project["dev-dependencies"]["dev"]], {}
    while waiting:
        wanted = waiting.pop()
        key = (wanted["name"], *wanted.get("extra", ()))
        if key in found or ("marker" in wanted and not Marker(wanted["marker"]).evaluate(environment)):
            continue
        versions = [package for package in PACKAGES if package["name"] == wanted["name"]]
        package = found[key] = next(one for one in versions if wanted.get("version") in (None, one["version"]))
        waiting += package.get("dependencies", [])
        for extra in wanted.get("extra", ()):
            waiting += package["optional-dependencies"][extra]
    return [package for package in found.values() if package is not project]


@pytest.mark.parametrize("platform", PLATFORMS)
@pytest.mark.parametrize("python", [(3, 12), (3, 13)], ids=str)
def test_every_locked_package_has_a_wheel(platform, python):
    system, machine, platforms = PLATFORMS[platform]
    version = "{}.{}".format(*python)
    environment = {
        "sys_platform": system,
        "os_name": "nt" if system == "win32" else "posix",
        "platform_machine": machine,
        "python_version": version,
        "python_full_version": f"{version}.0",
    }
    abi = "cp{}{}".format(*python)
    usable = {*tags.cpython_tags(python, [abi], platforms), *tags.compatible_tags(python, abi, platforms)}

    def has_wheel(package):
        names = (wheel["url"].rpartition("/")[2] for wheel in package.get("wheels", ()))
        return any(parse_wheel_filename(name)[3] & usable for name in names)

    packages = installed(environment)
    assert len(packages) > 50
    assert [package["name"] for package in packages if not has_wheel(package)] == []
