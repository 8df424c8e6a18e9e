"""How far each person has come in the course."""

from pydantic import BaseModel, ConfigDict, Field

from nablab.runs.database import Database


class Progress(BaseModel):
    """In a lesson, challenge or exercise. It is the person's own record, and never a mark."""

    model_config = ConfigDict(extra="forbid")

    prediction: str | None = Field(None, max_length=1_000)
    sweep: str | None = Field(None, max_length=100, description="The lesson's latest experiment.")
    hints: int | None = Field(None, ge=0, le=1_000, description="How many have been shown.")
    attempting: bool | None = Field(None, description="Whether a challenge is under way.")
    done: bool | None = None


class ProgressStore:
    """A person is a student's id, or None for the server's owner."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, person: str | None) -> dict[str, Progress]:
        sql = "SELECT entry, record FROM progress WHERE person = ?"
        rows = self._database.query(sql, person or "")
        return {entry: Progress.model_validate_json(record) for entry, record in rows}

    def update(self, person: str | None, entry: str, news: Progress) -> None:
        """Only the fields that were given, so that one tab can't undo another's."""
        with self._database.transaction() as db:
            db.execute(
                "INSERT INTO progress VALUES (?, ?, ?) ON CONFLICT (person, entry)"
                " DO UPDATE SET record = json_patch(record, excluded.record)",
                (person or "", entry, news.model_dump_json(exclude_unset=True)),
            )

    def erase(self, student_id: str) -> None:
        with self._database.transaction() as db:
            db.execute("DELETE FROM progress WHERE person = ?", (student_id,))
