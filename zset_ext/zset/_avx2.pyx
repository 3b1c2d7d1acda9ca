include "../kernels/table.pxi"
