; The loop of addresses.py, as machine code. It runs with the GIL held.
; A `tensor` is an at::Tensor*. A `form` is a row of 64-bit words: the dtype, the device's type
; and index, the number of dimensions and an element's bytes, then each dimension's size and stride.
; Every pointer is an i64*, since the oldest llvmlite that we allow has no untyped ones.

{% for name in ("data_ptr", "device_index", "device_type", "dim", "dtype", "sizes", "storage_offset", "strides") %}
declare i32 @{{ torch }}get_{{ name }}(i64*, i64*)
{% endfor %}
declare i64* @{{ torch }}grad(i64*)
declare zeroext i1 @{{ torch }}has_storage(i64*)
declare zeroext i1 @{{ torch }}is_neg(i64*)
@{{ torch }}undefined = external global i64
declare i64* @{{ python }}PyDict_GetItem(i64*, i64*)
declare i64* @{{ python }}PyList_GetItem(i64*, i64)
declare i32 @{{ python }}PyType_IsSubtype(i64*, i64*)

define internal i64 @address(i64* %tensor, i64* %form) alwaysinline {
start:
  %result = alloca i64
  %impl.word = load i64, i64* %tensor
  %impl = inttoptr i64 %impl.word to i64*
  %is_undefined = icmp eq i64* %impl, @{{ torch }}undefined
  br i1 %is_undefined, label %missing, label %storage

; This comes first, since torch logs an error if asked for a sparse tensor's address.
storage:
  %is_dense = call zeroext i1 @{{ torch }}has_storage(i64* %impl)
  br i1 %is_dense, label %field0, label %unfit

; Most of these results fill only the low half of the word.
{% for name in ("dtype", "device_type", "device_index", "dim") %}
field{{ loop.index0 }}:
  %{{ name }}.status = call i32 @{{ torch }}get_{{ name }}(i64* %tensor, i64* %result)
  %{{ name }}.word = load i64, i64* %result
  %{{ name }}.low = trunc i64 %{{ name }}.word to i32
  %{{ name }} = sext i32 %{{ name }}.low to i64
  %{{ name }}.at = getelementptr i64, i64* %form, i64 {{ loop.index0 }}
  %{{ name }}.wanted = load i64, i64* %{{ name }}.at
  %{{ name }}.is_known = icmp eq i32 %{{ name }}.status, 0
  %{{ name }}.is_equal = icmp eq i64 %{{ name }}, %{{ name }}.wanted
  %{{ name }}.fits = and i1 %{{ name }}.is_known, %{{ name }}.is_equal
  br i1 %{{ name }}.fits, label %{{ "get_sizes" if loop.last else "field" ~ loop.index }}, label %unfit
{% endfor %}

{% for name, next in (("sizes", "get_strides"), ("strides", "get_data_ptr"), ("data_ptr", "get_storage_offset"), ("storage_offset", "sign")) %}
get_{{ name }}:
  %{{ name }}.status = call i32 @{{ torch }}get_{{ name }}(i64* %tensor, i64* %result)
  %{{ name }}.word = load i64, i64* %result
  %{{ name }} = inttoptr i64 %{{ name }}.word to i64*
  %{{ name }}.is_known = icmp eq i32 %{{ name }}.status, 0
  br i1 %{{ name }}.is_known, label %{{ next }}, label %unfit
{% endfor %}

sign:
  %is_neg = call zeroext i1 @{{ torch }}is_neg(i64* %tensor)
  %is_null = icmp eq i64* %data_ptr, null
  %bytes.at = getelementptr i64, i64* %form, i64 4
  br i1 %is_neg, label %unfit, label %axes

axes:
  %axis = phi i64 [0, %sign], [%next_axis, %compare]
  %last = phi i64* [%bytes.at, %sign], [%stride.wanted_at, %compare]
  %is_done = icmp eq i64 %axis, %dim
  br i1 %is_done, label %fits, label %compare

compare:
  %size.at = getelementptr i64, i64* %sizes, i64 %axis
  %stride.at = getelementptr i64, i64* %strides, i64 %axis
  %size.wanted_at = getelementptr i64, i64* %last, i64 1
  %stride.wanted_at = getelementptr i64, i64* %last, i64 2
{% for name in ("size", "stride") %}
  %{{ name }} = load i64, i64* %{{ name }}.at
  %{{ name }}.wanted = load i64, i64* %{{ name }}.wanted_at
  %{{ name }}.is_equal = icmp eq i64 %{{ name }}, %{{ name }}.wanted
{% endfor %}
  %is_single = icmp eq i64 %size, 1
  %stride.is_unused = or i1 %is_single, %is_null
  %stride.fits = or i1 %stride.is_equal, %stride.is_unused
  %axis.fits = and i1 %size.is_equal, %stride.fits
  %next_axis = add i64 %axis, 1
  br i1 %axis.fits, label %axes, label %unfit

fits:
  %bytes = load i64, i64* %bytes.at
  %offset = mul i64 %storage_offset.word, %bytes
  %has_memory = icmp ugt i64 %data_ptr.word, %offset
  %address = select i1 %has_memory, i64 %data_ptr.word, i64 {{ no_memory }}
  ret i64 %address
missing:
  ret i64 {{ missing }}
unfit:
  ret i64 {{ unfit }}
}

; `items` is a list of `count` tensors, or of dicts that have one under `key`, unless that is null.
define void @read_addresses(
  i64* %items, i64 %count, i64* %key, i64 %takes_grads, i64* %tensor_type, i64* %forms, i64* %words
) {
start:
  %has_key = icmp ne i64* %key, null
  %wants_grad = icmp ne i64 %takes_grads, 0
  br label %loop

loop:
  %k = phi i64 [0, %start], [%next, %store]
  %form = phi i64* [%forms, %start], [%next_form, %store]
  %is_done = icmp eq i64 %k, %count
  br i1 %is_done, label %done, label %fetch

fetch:
  %item = call i64* @{{ python }}PyList_GetItem(i64* %items, i64 %k)
  br i1 %has_key, label %look_up, label %found

look_up:
  %entry = call i64* @{{ python }}PyDict_GetItem(i64* %item, i64* %key)
  br label %found

found:
  %object = phi i64* [%item, %fetch], [%entry, %look_up]
  %is_absent = icmp eq i64* %object, null
  br i1 %is_absent, label %store, label %check_type

check_type:
  %type.at = getelementptr i64, i64* %object, i64 {{ type_offset // 8 }}
  %type.word = load i64, i64* %type.at
  %type = inttoptr i64 %type.word to i64*
  %is_subtype = call i32 @{{ python }}PyType_IsSubtype(i64* %type, i64* %tensor_type)
  %is_tensor = icmp ne i32 %is_subtype, 0
  br i1 %is_tensor, label %unwrap, label %store

unwrap:
  %own = getelementptr i64, i64* %object, i64 {{ tensor_offset // 8 }}
  br i1 %wants_grad, label %take_grad, label %examine

take_grad:
  %impl.word = load i64, i64* %own
  %impl = inttoptr i64 %impl.word to i64*
  %grad = call i64* @{{ torch }}grad(i64* %impl)
  br label %examine

examine:
  %tensor = phi i64* [%own, %unwrap], [%grad, %take_grad]
  %address = call i64 @address(i64* %tensor, i64* %form)
  br label %store

store:
  %word = phi i64 [{{ missing }}, %found], [{{ unfit }}, %check_type], [%address, %examine]
  %word.at = getelementptr i64, i64* %words, i64 %k
  store i64 %word, i64* %word.at
  %dim.at = getelementptr i64, i64* %form, i64 3
  %dim = load i64, i64* %dim.at
  %extents = mul i64 %dim, 2
  %length = add i64 %extents, 5
  %next_form = getelementptr i64, i64* %form, i64 %length
  %next = add i64 %k, 1
  br label %loop

done:
  ret void
}
