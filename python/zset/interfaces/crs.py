"""Naming and comparing coordinate reference systems. pyproj comes with whatever has one."""

import functools

import numpy as np


@functools.lru_cache(maxsize=64)
def crs_text(definition: str) -> str:
    """Its code, such as "EPSG:4326", if it has one. Finding that searches a database."""
    import pyproj

    return pyproj.CRS(definition).to_string()


@functools.lru_cache(maxsize=64)
def objection_to(given: str, held: str | None, globe: bool) -> str | None:
    """Why an index cannot take coordinates in the CRS `given`, if it cannot."""
    import pyproj

    crs = pyproj.CRS(given)
    named = f"the CRS is {given:.80} ({crs.name})"
    if globe and not (
        crs.is_geographic and np.isclose(crs.axis_info[0].unit_conversion_factor, np.pi / 180)
    ):
        return (
            f"{named}, which is {'projected' if crs.is_projected else 'not in degrees'}; "
            f"convert it with to_crs({held or 'EPSG:4326'!r:.80}), or use a SpatialIndex"
        )
    if held is not None and not crs.equals(held, ignore_axis_order=True):
        return f"{named}, but the index's is {held:.80}; convert it with to_crs"
    return None


@functools.lru_cache(maxsize=64)
def is_in_degrees(text: str) -> bool:
    """Or in any other unit of angle."""
    import pyproj

    return pyproj.CRS(text).is_geographic
