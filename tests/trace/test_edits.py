from bot.analysis.edits import Edits
from bot.git.tree import FolderTree
from bot.model.findings import Location


def test_edits_all_over_a_long_file_are_found_line_by_line(tmp_path):
    old = [line for number in range(300) for line in (f"- name: web-{number}", "  size: 1", "  port: 80")]
    new = [*old[3:], *old[:3]]  # the first item is now the last
    new[1:-3:30] = ["  size: 2"] * 30
    for side, lines in (("base", old), ("head", new)):
        (tmp_path / side).mkdir()
        (tmp_path / side / "all.yaml").write_text("\n".join(lines))
    edits = Edits(FolderTree(tmp_path / "base"), FolderTree(tmp_path / "head"), {})
    edited = [line for line in range(1, 902) if edits.is_edited(Location("all.yaml", line))]
    assert edited[:30] == list(range(2, 898, 30))
    assert len(edited) == 33 and 898 in edited
    assert edits.before(Location("all.yaml", 32)) == "  size: 1"
    assert edits.at_head(Location("all.yaml", 4)) == Location("all.yaml", 1)
