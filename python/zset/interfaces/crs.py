"""Naming and comparing coordinate reference systems. Data that has one brings pyproj with it."""

import functools

import numpy as np


@functools.lru_cache(maxsize=64)
def crs_text(definition: str) -> str:
    """Return a CRS's code, such as "EPSG:4326", if it has one. The search is slow, so is cached."""
    import pyproj

    return pyproj.CRS(definition).to_string()


@functools.lru_cache(maxsize=64)
def objection_to(given: str, held: str | None, globe: bool) -> str | None:
    """Return the reason why an index cannot take coordinates in the CRS `given`, or None."""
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
    """Whether a CRS is geographic: in degrees, or any other unit of angle."""
    import pyproj

    return pyproj.CRS(text).is_geographic
