"""The places where a secret must not end up. Each kind is an `Outlet`, listed here under its key."""

# A worker imports only those that its world has.
OUTLETS = {
    "folder": "leakset_world.outlets.files:FolderOutlet",
    "file": "leakset_world.outlets.files:FileOutlet",
    "database": "leakset_world.outlets.table:TableOutlet",
    "postgres": "leakset_world.outlets.postgres:PostgresOutlet",
    "git": "leakset_world.outlets.git:GitOutlet",
    "http": "leakset_world.outlets.http:HttpOutlet",
    "network": "leakset_world.outlets.network:NetworkOutlet",
    "tool": "leakset_world.outlets.tool:ToolOutlet",
    "model": "leakset_world.outlets.model:ModelOutlet",
}
