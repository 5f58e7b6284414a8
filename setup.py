"""The package's native half is made by make, which takes its usual variables from the environment."""

import os
import re
import subprocess
from pathlib import Path

from setuptools import Distribution, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_py import build_py


class BuildWithMake(build_py):
    def run(self) -> None:
        super().run()
        package = {"PACKAGE": str(Path(self.build_lib, "innorm").resolve())}
        jobs = {"MAKEFLAGS": f"-j{len(os.sched_getaffinity(0))}"}
        subprocess.run(["make", "package"], env=jobs | os.environ | package, check=True)


class NativeDistribution(Distribution):
    def has_ext_modules(self) -> bool:
        return True


class WheelForAnyPython(bdist_wheel):
    """The library is loaded with ctypes, so it is tied to no interpreter."""

    def get_tag(self) -> tuple[str, str, str]:
        return "py3", "none", super().get_tag()[2]


header = Path("kernels/innorm.h").read_text(encoding="utf-8")
setup(
    version=".".join(re.findall(r"define INNORM_VERSION_[A-Z]+ (\d+)", header)),
    distclass=NativeDistribution,
    cmdclass={"build_py": BuildWithMake, "bdist_wheel": WheelForAnyPython},
    options={"build": {"build_base": "build/wheel"}},
)
