"""The loops of search. An included file uses only the core and the files above it."""
cimport cython

from zset._core cimport *

import sys
from collections.abc import Mapping

from zset import _patterns
from zset._core import immortal, make_functions_immortal

cnp.import_array()

include "../search/docsets.pxi"
include "../search/postings.pxi"
include "../search/cursors.pxi"
include "../search/phrases.pxi"
include "../search/table.pxi"
include "../search/best.pxi"
include "../search/scores.pxi"
include "../search/entries.pxi"
include "../search/documents.pxi"
include "../search/columns.pxi"
include "../search/vectors.pxi"
include "../search/nodes.pxi"
include "../search/scanner.pxi"
include "../search/words.pxi"
include "../search/grammar.pxi"
include "../search/pages.pxi"

make_functions_immortal(globals())
