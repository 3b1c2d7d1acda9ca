"""The loops of the patterns. An included file uses only the core and the files above it."""
cimport cython

from zset._core cimport *

from collections import deque
from collections.abc import Mapping
from itertools import islice, product
from operator import itemgetter

import numpy as np

from zset import _core
from zset._core import immortal

cnp.import_array()

include "../patterns/arguments.pxi"
include "../patterns/spacing.pxi"
include "../patterns/weighted.pxi"
include "../patterns/heaviest.pxi"
include "../patterns/typos.pxi"
include "../patterns/words.pxi"
include "../patterns/completions.pxi"
include "../patterns/terms.pxi"
include "../patterns/rotations.pxi"
include "../patterns/joins.pxi"
include "../patterns/vocabulary.pxi"
include "../patterns/triples.pxi"
include "../patterns/scores.pxi"
include "../patterns/board.pxi"
include "../patterns/hits.pxi"
include "../patterns/differences.pxi"

_core.make_functions_immortal(globals())
