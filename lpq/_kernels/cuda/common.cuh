// The sources are plain ASCII, include no header, and are compiled with `real` as float or double.

typedef long long Index;

#ifndef CHECK
#define CHECK(condition)  // a run on the host defines it
#endif

constexpr int THREADS = 256;
[[maybe_unused]] constexpr real ZERO = 0;

// A view of an array of any layout. Strides count items.
template <class T>
struct View {
    T* data;
    Index rows, columns, row_stride, column_stride;

    __device__ T& operator()(Index row, Index column) const {
        CHECK(0 <= row && row < rows && 0 <= column && column < columns);
        return data[row * row_stride + column * column_stride];
    }
};
typedef View<real> Matrix;
typedef View<Index> Indices;

// Unlike fmax it keeps a NaN: a model that has diverged must show it.
__device__ real larger(real a, real b) { return a < b || isnan(b) ? b : a; }

__device__ Index thread_number() { return Index(blockIdx.x) * THREADS + threadIdx.x; }
