// Remembers the tensors whose addresses host code has taken, so that a kernel's pointer has bounds.
// `x.data_ptr()` is compiled as `x.m(workbench::lend).data_ptr()`: Tensor::m calls its argument.
#pragma once
#include <atomic>
#include <map>
#include <mutex>

namespace workbench {

// in_process.py has the same layout.
struct Extent {
    int64_t address, bytes, offset_in_storage, gpu, is_alive;
};

struct Loan {
    Extent extent;
    c10::weak_intrusive_ptr<c10::StorageImpl> storage;
    uint64_t call;

    bool is_alive() const {
        const auto held = storage.lock();
        return held && int64_t(held->data()) == extent.address - extent.offset_in_storage;
    }
};

constexpr size_t loans_between_sweeps = 1024;
inline std::map<std::pair<int64_t, int64_t>, Loan> loans;
inline std::mutex loans_lock;
inline std::atomic<uint64_t> calls;
inline uint64_t swept_in_call;
inline size_t loans_after_sweep;

// Drops the loans of freed tensors, if they were made before this call.
inline void sweep_loans(uint64_t call) {
    for (auto loan = loans.begin(); loan != loans.end();) {
        const bool is_kept = loan->second.call >= call || loan->second.is_alive();
        loan = is_kept ? std::next(loan) : loans.erase(loan);
    }
    loans_after_sweep = loans.size();
}

inline const at::Tensor& lend(const at::Tensor& tensor) {
    if (!tensor.defined() || !tensor.has_storage() || !tensor.numel()) return tensor;
    int64_t elements = 1;
    for (int axis = 0; axis < tensor.dim(); axis++) {
        elements += (tensor.size(axis) - 1) * tensor.stride(axis);
    }
    const int64_t each = tensor.element_size();
    const Extent extent = {int64_t(tensor.const_data_ptr()), elements * each,
                           tensor.storage_offset() * each, tensor.get_device(), true};
    std::scoped_lock locked(loans_lock);
    if (loans.size() >= loans_after_sweep + loans_between_sweeps) sweep_loans(UINT64_MAX);
    loans.insert_or_assign({extent.address, extent.bytes},
                           Loan{extent, tensor.storage().getWeakStorageImpl(), calls});
    return tensor;
}

}  // namespace workbench

#define WORKBENCH_EXPORT extern "C" __attribute__((used, visibility("default"))) inline

WORKBENCH_EXPORT void workbench_begin_call() { workbench::calls++; }

// Whether an address is inside a living tensor on this GPU.
WORKBENCH_EXPORT bool workbench_is_lent(int64_t address, int64_t gpu) {
    using namespace workbench;
    std::scoped_lock locked(loans_lock);
    for (auto next = loans.upper_bound({address, INT64_MAX}); next != loans.begin();) {
        const Loan& loan = (--next)->second;
        const bool is_inside = address < loan.extent.address + loan.extent.bytes;
        if (is_inside && loan.is_alive()) return loan.extent.gpu == gpu;
    }
    return false;
}

// Among the tensors at an address, prefers one that is alive, then one that the address is strictly
// inside, then the latest call's, then the largest.
WORKBENCH_EXPORT bool workbench_find_tensor(int64_t address, workbench::Extent* found) {
    using namespace workbench;
    std::scoped_lock locked(loans_lock);
    // Not when the call begins: a model may have lent thousands, and a raw call needs no sweep.
    if (swept_in_call != calls) sweep_loans(swept_in_call = calls);
    std::tuple<bool, bool, uint64_t, int64_t> best{};
    for (const auto& [place, loan] : loans) {
        const auto [start, bytes] = place;
        if (address < start || address > start + bytes) continue;
        const decltype(best) rank{loan.is_alive(), address < start + bytes, loan.call, bytes};
        if (rank > best) {
            best = rank;
            *found = loan.extent;
            found->is_alive = std::get<0>(rank);
        }
    }
    return std::get<3>(best);
}
