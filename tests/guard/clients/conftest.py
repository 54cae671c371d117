from tests.guard.proxy.conftest import home

__all__ = ["home"]
