"""Writes the parts of the manual that come from the code: `python -m tests.manual`."""

import re
from pathlib import Path

from bot import checks
from bot.git.tree import FolderTree
from bot.plumbing.escaping import fenced
from bot.policy import examples, explain, schema
from bot.policy.load import EXAMPLES, PACK, default_pack, read_policy
from bot.project import reading
from bot.project.schema import CONFIG, SETTINGS

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
SAMPLES = ROOT / "examples" / "policies"
NOTICE = "<!-- Written by `make docs` from bot/checks/ and the policies' examples; edit those. -->"


def sample_policies():
    """The policies under examples/policies/ by id, each with its text."""
    found = {}
    for file in sorted(SAMPLES.glob("*.yaml")):
        for text in file.read_text().split("\n---\n"):
            [node] = reading.parse(file.name, text.encode(), [])
            document, policy = read_policy(file.name, node)
            assert policy, document.problems
            found[policy.id] = policy, text
    return found


def shipped_examples():
    """Each example of the pack and of examples/policies/, as (check, example, policy, policy's text)."""
    pack = default_pack()
    found = [
        (pack[one.policy].check if one.policy in pack else one.policy, one, pack.get(one.policy), None)
        for one in examples.find(FolderTree(PACK), EXAMPLES)
    ]
    samples = sample_policies()
    for one in examples.find(FolderTree(SAMPLES), EXAMPLES):
        policy, text = samples[one.policy]
        found.append((policy.check, one, policy, text))
    return found


def _code(text, language="yaml"):
    return fenced(text.strip("\n").expandtabs().splitlines(), language)


def _example(example):
    title = re.sub(r"\.ya?ml$", "", example.path.rpartition("/")[2]).replace("-", " ")
    yield f"### {'Fails' if example.must_fail else 'Passes'}: {title}"
    if example.about:
        yield example.about
    base = example.base or {}
    for name in sorted({*base, *example.head}):
        before, after = base.get(name), example.head.get(name)
        if name.endswith("Chart.yaml") and (before == after or not base):
            continue
        sides = [("", after)]
        if example.base is not None and before != after:
            sides = [("before the change", before), ("after the change", after)]
        for when, content in sides:
            label = " ".join(filter(None, ["" if example.is_manifest else f"`{name}`", when]))
            if content is not None:
                text = (
                    re.sub(r"\A(#.*\n)+", "", content.decode()) if example.is_manifest else content.decode()
                )
                yield from [f"{label[0].upper()}{label[1:]}:"] if label else []
                yield _code(text, "sh" if name.endswith(".sh") else "yaml")


def page(check, shipped):
    record = checks.named(check)
    default = default_pack().get(check)
    facts = [
        f"- Default policy: {f'`{check}`' if default else 'none'}",
        *([f"- Steps: {', '.join(f'`{step}`' for step in record.steps)}"] if record.steps else []),
        f"- Remedy: {default.default_remedy if default else record.remedy}",
    ]
    blocks = [NOTICE, f"# {check}", *explain.about(check), "\n".join(facts)]
    groups = {}
    for _, example, _, text in (row for row in shipped if row[0] == check):
        groups.setdefault((example.policy, text), []).append(example)
    for (id, text), group in groups.items():
        blocks += [f"## Example policy: {id}", _code(text)] if text else ["## Examples"]
        blocks += [block for example in group for block in _example(example)]
    return "\n\n".join(blocks) + "\n"


def index():
    rows = ["| check | on by default | what it does |", "|---|---|---|"]
    for name in checks.names():
        summary = " ".join(explain.about(name)[0].split("\n\n")[0].split())
        rows.append(f"| [{name}]({name}.md) | {'yes' if name in default_pack() else 'no'} | {summary} |")
    return "\n\n".join([NOTICE, "# Checks", "\n".join(rows)]) + "\n"


def with_tables(text):
    """A hand-written page, with the table below each `<!-- keys: NAME -->` made from the schema."""
    chart = CONFIG["properties"]["charts"]["items"]
    scenario = chart["properties"]["scenarios"]["items"]
    schemas = {
        "config": CONFIG,
        "chart": chart,
        "scenario": {"properties": {k: v for k, v in scenario["properties"].items() if k not in SETTINGS}},
        "cluster": CONFIG["properties"]["clusters"]["items"],
        "waiver": CONFIG["properties"]["waivers"]["items"],
        "policy": schema.of_check(None),
    }
    return re.sub(
        r"(<!-- keys: (\w+) -->\n)\n?(?:\|.*\n)*\n?",
        lambda found: f"{found[1]}\n{explain.table(schemas[found[2]]).rstrip()}\n\n",
        text,
    )


def pages():
    shipped = shipped_examples()
    made = {DOCS / "checks" / f"{name}.md": page(name, shipped) for name in checks.names()}
    made[DOCS / "checks" / "README.md"] = index()
    return made | {
        path: with_tables(path.read_text()) for path in (DOCS / "configuration.md", DOCS / "policies.md")
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
