from typing import Literal

from designer.definition.base import setting
from evaluations.evaluators.base import PASSED, Evaluator, Verdict, quoted


class BranchPath(Evaluator):
    title = "Branch path"
    purpose = "Passes when a branch takes the expected path."
    icon = "git-branch"
    gives_labels = True

    type: Literal["branch_path"]
    step: str = setting("", "Branch", needed=True)
    path: str = setting("", "Path", "Leave it empty to give each case its own.")

    @property
    def subject(self) -> str:
        return self.step

    @property
    def reads_table(self) -> bool:
        return False

    @property
    def needs_expected(self) -> bool:
        return not self.path

    def check(self, expected: str, actual: str) -> Verdict:
        if (wanted := expected or self.path) == actual:
            return PASSED
        taken = f"it took {quoted(actual)}" if actual else "the run never reached the branch"
        return Verdict("failed", f"Expected the path {quoted(wanted)}, but {taken}.")
