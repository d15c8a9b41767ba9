from designer.definition.base import Caution


class Hint(Caution):
    """A caution that only the agent's designer is shown. Runs give no warning for it."""
