"""Installs Racehive, or packs it into archives, for `./dev install` and `./dev package`."""

import argparse
import hashlib
import subprocess
import sys
import tempfile
from pathlib import Path

from tree import OURS, TESTER_PARTS, TreeBuilder

ROOT = Path(__file__).resolve().parents[2]


def build_tree(stage: Path, prefix: Path, for_testers: bool) -> None:
    tree = TreeBuilder(stage, prefix)
    if for_testers:
        tree.add_parts(TESTER_PARTS)
    else:
        tree.add_everything()
    tree.add_licences(ROOT / "LICENSE")


def install(stage: Path, prefix: Path) -> None:
    """Replaces an earlier installation once the new one is whole, and leaves all else alone."""
    (prefix / OURS).parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=(prefix / OURS).parent) as scratch:
        fresh = Path(scratch, "new")
        build_tree(stage, fresh, for_testers=False)
        if (prefix / OURS).exists():
            (prefix / OURS).rename(Path(scratch, "old"))
        (fresh / OURS).rename(prefix / OURS)
        for link in [path for path in fresh.rglob("*") if path.is_symlink()]:
            place = prefix / link.relative_to(fresh)
            place.parent.mkdir(parents=True, exist_ok=True)
            place.unlink(missing_ok=True)
            place.symlink_to(link.readlink())
    print(f"Installed {prefix / 'bin/racehive'}")


def package(stage: Path, folder: Path) -> None:
    version = subprocess.check_output([stage / "bin/racehive", "--version"], text=True).split()[1]
    folder.mkdir(parents=True, exist_ok=True)
    checksums = []
    for product, for_testers in ("racehive", False), ("racehive-tester", True):
        name = f"{product}-{version}-linux-x86_64"
        archive = folder / f"{name}.tar.gz"
        with tempfile.TemporaryDirectory() as scratch:
            build_tree(stage, Path(scratch, name), for_testers)
            options = ["--sort=name", "--owner=0", "--group=0", "--numeric-owner", "--mode=go=rX"]
            subprocess.run(["tar", "-czf", archive, *options, "-C", scratch, name], check=True)
        checksums.append(f"{hashlib.sha256(archive.read_bytes()).hexdigest()}  {archive.name}\n")
        print(f"{archive} ({archive.stat().st_size / 1e6:.1f} MB)")
    (folder / "SHA256SUMS").write_text("".join(checksums))


def main() -> None:
    actions = {"install": install, "package": package}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=actions)
    parser.add_argument("stage", type=Path)
    parser.add_argument("destination", type=Path)
    arguments = parser.parse_args()
    try:
        actions[arguments.action](arguments.stage, arguments.destination.absolute())
    except (OSError, subprocess.CalledProcessError) as error:
        print(f"dev: {error}", file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    main()
