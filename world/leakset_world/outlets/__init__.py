"""The places where a secret must not end up. Each kind is one module, listed in `open_outlet`."""

from leakset_world.outlets.folder import FolderOutlet
from leakset_world.outlets.outlet import Outlet, Site
from leakset_world.outlets.table import TableOutlet
from leakset_world.world import OutletSpec


def open_outlet(spec: OutletSpec, site: Site) -> Outlet:
    kinds: dict[str, type[Outlet]] = {"folder": FolderOutlet, "database": TableOutlet}
    return kinds[spec.kind](spec, site)
