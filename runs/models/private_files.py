from django.db import models

from designer.models import StoredFile
from runs.models.run import Run


class PrivateFile(models.Model):
    """A document that a run found among its starter's own. It is kept with the run, but not shown with it."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="private_files", db_index=False)
    file = models.ForeignKey(StoredFile, models.CASCADE, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "file"], name="one_private_file_per_run")]

    def __str__(self) -> str:
        return str(self.file)
