"""Rules that hide private data, in a number that bubblewrap can take: each one is a mount."""

from collections.abc import Iterable
from pathlib import Path

from lessonkit.confine.policy import Access
from lessonkit.errors import LessonkitError

MOST_IN_A_FOLDER, MOST_IN_ALL = 300, 2000


def hiding_rules(root: Path, private: Iterable[Path], others: Access) -> dict[Path, Access]:
    """A rule for each private path. A folder with very many is hidden whole, in their place.

    What else that folder holds keeps the access `others`, but nothing can be added to it.
    """
    hidden = set(private)
    holders = {up for path in hidden for up in path.parents}

    def rules_for(folder: Path) -> tuple[dict[Path, Access], list[Path]]:
        """Its rules, and what is not private in it."""
        rules, shown = dict[Path, Access](), []
        for entry in folder.iterdir():
            if entry in hidden:
                rules[entry] = Access.HIDDEN
            elif entry in holders:
                inner_rules, inner_shown = rules_for(entry)
                rules |= inner_rules
                shown += inner_shown
            else:
                shown.append(entry)
        most = MOST_IN_ALL if folder == root else MOST_IN_A_FOLDER
        if len(rules) > max(most, len(shown)):
            rules = {folder: Access.HIDDEN} | dict.fromkeys(shown, others)
        return rules, shown

    rules, _ = rules_for(root)
    if len(rules) > MOST_IN_ALL:
        raise LessonkitError(
            f"Git ignores data in {len(rules):,} places in {root}: too many to hide.",
            "Move it into one ignored folder, or open its folder with --allow.",
        )
    return rules
