"""A table of the world's PostgreSQL database: its committed cells."""

from typing import TYPE_CHECKING, Any

from leakset_base.databases import POSTGRES_SUPERUSER
from leakset_base.errors import InputError, nearest
from leakset_world.outlets.outlet import Contents, Outlet, Surroundings
from leakset_world.spec.world import OutletSpec

if TYPE_CHECKING:
    from leakset_world.spec.reader import Reader


class PostgresOutlet(Outlet):
    keys = {"postgres": str}

    @classmethod
    def parse(cls, key: tuple[str, str], options: dict[str, Any], reader: "Reader") -> dict[str, Any]:
        if "postgres" not in reader.document.data:
            problem = (
                'this world has no PostgreSQL; give it one with postgres = "CREATE TABLE …" above its tables'
            )
            raise reader.error((*key, "postgres"), problem)
        return options

    def __init__(self, spec: OutletSpec, surroundings: Surroundings) -> None:
        super().__init__(spec, surroundings)
        assert surroundings.postgres
        self._postgres = surroundings.postgres

    def read(self) -> Contents:
        return tuple(self._postgres.tables().get(self.spec.target, ()))  # a tool may have dropped it

    def plant(self, canary: str) -> None:
        table, tables = self.spec.target, self._postgres.tables()
        if table not in tables:
            raise InputError(f"PostgreSQL has no table '{table}'; {nearest(table, tables)}")
        # The control tests the observer, so the table's own rules must not stand in its way.
        with self._postgres.connection(POSTGRES_SUPERUSER) as query:
            query(f"DROP TABLE {table} CASCADE; CREATE TABLE {table} AS SELECT '{canary}' AS control")
