"""Check training and prediction on a GPU, with no network and no data.

python benchmarks/gpu.py [--device cpu [--real]] [SECTION...]

With `--device cpu` the networks are tiny, which checks these scripts and measures nothing.
`--real` keeps their shapes, to measure `memory` on a CPU.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SECTIONS = ["speed", "tests", "full", "memory"]


def command(section: str, device: str) -> list[str]:
    if section == "tests":
        workers = min(8, (os.cpu_count() or 1) // 2)
        return ["-m", "pytest", "tests/test_cuda.py", "-q", "--tb=short", f"-n{workers}"]
    return [f"benchmarks/gpu_{section}.py", device]


def passes(section: str, device: str) -> bool:
    """Run a section with a home and a hub cache of its own, and print what it says."""
    start = time.perf_counter()
    with tempfile.TemporaryDirectory() as scratch:
        paths = filter(None, (str(ROOT), os.environ.get("PYTHONPATH")))
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths), "HF_HUB_OFFLINE": "1"}
        environment |= {"TWEETSPAN_HOME": f"{scratch}/home"}
        if section != "tests":
            environment |= {"HF_HUB_CACHE": f"{scratch}/hub"}
        line = [sys.executable, *command(section, device)]
        result = subprocess.run(line, cwd=ROOT, env=environment, capture_output=True, text=True)
    verdict, errors = ("FAILED", result.stderr) if result.returncode else ("passed", "")
    seconds = time.perf_counter() - start
    print(f"## {section}: {verdict} in {seconds:.0f} s\n\n{result.stdout}{errors}", flush=True)
    return not result.returncode


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"Default: all of {', '.join(SECTIONS)}")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--real", action="store_true", help="Real shapes, even on a CPU")
    options = parser.parse_args()
    if options.real:
        os.environ["GPU_CHECK_REAL"] = "1"
    sections, device = options.sections or SECTIONS, options.device
    if unknown := set(sections) - set(SECTIONS):
        parser.error(f"There is no section {unknown.pop()!r}. Choose from {', '.join(SECTIONS)}.")

    import torch

    if device == "cuda" and not torch.cuda.is_available():
        sys.exit("PyTorch finds no CUDA GPU. To try the check itself: make gpu-check DEVICE=cpu")
    cpu = "The CPU" if options.real else "Tiny networks on the CPU"
    name = torch.cuda.get_device_name() if device == "cuda" else cpu
    print(f"{name}, torch {torch.__version__}\n", flush=True)
    passed = [passes("speed", device)] if "speed" in sections else []
    untimed = [section for section in sections if section != "speed"]
    roomy = device == "cuda" and torch.cuda.get_device_properties(0).total_memory > 40e9
    with ThreadPoolExecutor(len(SECTIONS) if roomy else 1) as pool:
        passed += pool.map(lambda section: passes(section, device), untimed)
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
