#include <thrust/device_vector.h>
#include <thrust/reduce.h>
#include <cstdio>

int main() {
    thrust::device_vector<int> x(10, 3);
    printf("%d\n", thrust::reduce(x.begin(), x.end()));
}
// Prints:
// 30
