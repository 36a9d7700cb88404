import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def examples(page):
    """Each Python block, and each line that runs sensewalk or changes folder."""
    for language, block in BLOCK.findall(page.read_text(encoding="utf-8")):
        if language == "python":
            yield block
        else:
            yield from (line for line in block.splitlines() if line.startswith(("sensewalk ", "cd ")))
