"""The errors that users see."""

from collections.abc import Iterable


class UserError(Exception):
    """A mistake that the user can put right. Commands print its message, with no traceback."""


class DivergedError(UserError):
    """A loss or a weight is no longer finite."""

    def __init__(self, problem: str) -> None:
        super().__init__(
            f"{problem}\nTraining has stopped, and its checkpoints are as they were. "
            "Try a lower --config.optimizer.learning_rate."
        )
        self.problem = problem


def listing(items: Iterable[object], most: int = 200) -> str:
    """Indented lines for a message, cut short when there are very many."""
    lines = [f"\n  {item}" for item in dict.fromkeys(items)]
    rest = f"\n  and {len(lines) - most:,} more" if len(lines) > most else ""
    return "".join(lines[:most]) + rest


def raise_for_files(problems: list[str]) -> None:
    if problems:
        raise UserError(f"Fix or remove these files:{listing(problems)}")
