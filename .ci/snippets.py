"""Runs the snippets of the Markdown pages given, or of all of them, against the programs in FIELDTEST_BIN.

- `rust` blocks are doctests, so some crate must include their page.
- `sh` blocks run in order, in a scratch folder. `# exits 1` after a command is the status to expect.
- Any other block names a file after its language. It is an excerpt of that file of the checkout, or else it is written
  to the scratch folder, where an `sh` block must use it.
- `text` is output, and `mermaid` a picture.
"""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).resolve().parent.parent
PROGRAMS = Path(os.environ.get("FIELDTEST_BIN", ROOT / "target/debug")).resolve()
EXPECTED_STATUS = re.compile(r"\s+# exits (\d+).*$", re.MULTILINE)
INCLUDED_PAGE = re.compile(r'doc = include_str!\("([^"]+)"\)')
# The scripts in this folder run these themselves, since each is a build.
RUN_BY_SCRIPTS = (ROOT / ".ci/run", ROOT / ".ci/release")


def tracked(pattern: str) -> list[Path]:
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard", pattern]
    paths = (ROOT / name for name in subprocess.check_output(listing, cwd=ROOT, text=True).splitlines())
    return [path for path in paths if path.exists()]


def doctest_pages() -> set[Path]:
    return {
        (file.parent / page).resolve() for file in tracked("*.rs") for page in INCLUDED_PAGE.findall(file.read_text())
    }


def run_shell(script: str, folder: Path) -> Iterator[str]:
    lines = script.splitlines()
    for build in (line.split("#")[0].strip() for line in lines if line.startswith("cargo ")):
        if not any(build in runner.read_text() for runner in RUN_BY_SCRIPTS if runner.exists()):
            yield f"no script runs `{build}`"
    script = "\n".join(line for line in lines if not line.startswith("cargo "))
    script = EXPECTED_STATUS.sub(r" && status=0 || status=$?; test $status = \1", script)
    environment = os.environ | {"PATH": f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}"}
    bash = ["bash", "-eux", "-o", "pipefail", "-c", script]
    ended = subprocess.run(bash, cwd=folder, env=environment, capture_output=True, text=True, timeout=300, check=False)
    if ended.returncode:
        yield f"the commands failed:\n{ended.stdout[-2000:]}{ended.stderr[-2000:]}"


def check_block(page: Path, info: str, content: str, commands: str, folder: Path) -> Iterator[str]:
    language, _, name = info.partition(" ")
    if language.split(",")[0] == "rust":
        if "ignore" in info or page not in doctest_pages():
            yield "no doctest compiles this"
    elif language == "sh":
        yield from run_shell(content, folder)
    elif language in ("text", "mermaid"):
        return
    elif not name:
        yield "the block names no file"
    elif (ROOT / name).is_file():
        if content not in (ROOT / name).read_text():
            yield f"this is not an excerpt of {name}"
    elif name in commands and not name.startswith(("crates/", "examples/")):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)
    else:
        yield f"no command uses {name}"


def check_page(page: Path) -> Iterator[str]:
    tokens = MarkdownIt().parse(page.read_text())
    blocks = [token for token in tokens if token.type in ("fence", "code_block")]
    commands = "".join(block.content for block in blocks if block.info == "sh")
    with tempfile.TemporaryDirectory() as scratch:
        for shared in ("crates", "examples"):
            (Path(scratch) / shared).symlink_to(ROOT / shared)
        for block in blocks:
            for fault in check_block(page, block.info, block.content, commands, Path(scratch)):
                yield f"{page}:{(block.map or [0])[0] + 1}: {fault}"
    for inline in (child for token in tokens for child in token.children or []):
        target = str(inline.attrs.get("href") or inline.attrs.get("src") or "").split("#")[0]
        if "://" not in target and not (page.parent / target).exists():
            yield f"{page}: the link to {target} leads nowhere"


def main() -> int:
    pages = [Path(name).resolve() for name in sys.argv[1:]] or tracked("*.md")
    faults = [fault for page in pages for fault in check_page(page)]
    print(*faults, f"{len(pages)} pages, {len(faults)} faults", sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
