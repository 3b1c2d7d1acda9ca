"""zset's compiled core. An included file has one job, and uses only the files above it."""
cimport cython
from cython.operator cimport postincrement

from pairjobs cimport *

import datetime
import importlib
import math
import os
import re
import sys
from collections.abc import Mapping

import numpy as np

from zset import columns as foreign
from zset import quota, results

cnp.import_array()

include "../port/memory.pxi"
include "../port/slabs.pxi"
include "../port/pauses.pxi"
include "../port/lock.pxi"
include "../port/immortal.pxi"

include "../engine/dispatch.pxi"
include "../engine/workers.pxi"
include "../engine/radix.pxi"
include "../engine/sort.pxi"
include "../engine/buffers.pxi"
include "../engine/pool.pxi"
include "../engine/seek.pxi"
include "../engine/shape.pxi"
include "../engine/write.pxi"
include "../engine/batches.pxi"
include "../engine/branches.pxi"
include "../engine/attributes.pxi"
include "../engine/load.pxi"
include "../engine/buckets.pxi"
include "../engine/check.pxi"
include "../engine/idtable.pxi"
include "../engine/idsets.pxi"
include "../engine/records.pxi"
include "../engine/directory.pxi"

include "../convert/arrays.pxi"
include "../convert/floats.pxi"
include "../convert/grids.pxi"
include "../convert/texts.pxi"
include "../convert/strings.pxi"
include "../convert/idkinds.pxi"
include "../convert/ids.pxi"
include "../convert/idrules.pxi"
include "../convert/options.pxi"
include "../convert/times.pxi"
include "../convert/scale.pxi"
include "../convert/pack.pxi"
include "../convert/unpack.pxi"
include "../convert/tuples.pxi"
include "../convert/conditions.pxi"
include "../convert/morton.pxi"
include "../convert/covers.pxi"
include "../convert/lattices.pxi"
include "../convert/codecs/base.pxi"
include "../convert/codecs/numbers.pxi"
include "../convert/codecs/attributes.pxi"
include "../convert/codecs/where.pxi"
include "../convert/codecs/points.pxi"
include "../convert/codecs/places.pxi"
include "../convert/codecs/boxes.pxi"
include "../convert/codecs/intervals.pxi"
include "../convert/codecs/keys.pxi"

include "../tables/results.pxi"
include "../tables/registry.pxi"
include "../tables/table.pxi"
include "../tables/arrays/names.pxi"
include "../tables/arrays/rows.pxi"
include "../tables/arrays/attributes.pxi"
include "../tables/arrays/sweeps.pxi"
include "../tables/arrays/rebuilds.pxi"
include "../tables/arrays/changes.pxi"
include "../tables/arrays/table.pxi"
include "../tables/points/order.pxi"
include "../tables/points/run.pxi"
include "../tables/points/exclude.pxi"
include "../tables/points/search.pxi"
include "../tables/points/join.pxi"
include "../tables/points/pairs.pxi"
include "../tables/points/clusters.pxi"
include "../tables/points/table.pxi"
include "../tables/extents/boxes.pxi"
include "../tables/extents/asof.pxi"
include "../tables/extents/intervals.pxi"
include "../tables/numbers/order.pxi"
include "../tables/numbers/ranks.pxi"
include "../tables/numbers/sweeps.pxi"
include "../tables/numbers/rolling.pxi"
include "../tables/numbers/table.pxi"
include "../tables/keys/deferred.pxi"
include "../tables/keys/changes.pxi"
include "../tables/keys/table.pxi"
include "../tables/keys/scores.pxi"
include "../tables/keys/lex.pxi"
include "../tables/keys/composite.pxi"

make_functions_immortal(globals())
