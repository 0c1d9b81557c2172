; The loop of addresses.py, as machine code. It runs with the GIL held.
; A `tensor` is an at::Tensor*. A `form` is a row of 64-bit words: the layout, the dtype, the
; device's type and index, and the number of dimensions, then the size and stride of each.

{% for name in ("data_ptr", "device_index", "device_type", "dim", "dtype", "layout", "sizes", "strides") %}
declare i32 @{{ torch }}get_{{ name }}(ptr, ptr)
{% endfor %}
declare ptr @{{ torch }}grad(ptr)
declare zeroext i1 @{{ torch }}is_neg(ptr)
@{{ torch }}undefined = external global i8
declare ptr @{{ python }}PyDict_GetItem(ptr, ptr)
declare ptr @{{ python }}PyList_GetItem(ptr, i64)
declare i32 @{{ python }}PyType_IsSubtype(ptr, ptr)

define internal i64 @address(ptr %tensor, ptr %form) alwaysinline {
start:
  %result = alloca i64
  %impl = load ptr, ptr %tensor
  %is_undefined = icmp eq ptr %impl, @{{ torch }}undefined
  br i1 %is_undefined, label %missing, label %field0

; The layout comes first, since torch logs an error if asked for a sparse tensor's strides.
{% for name, type in (("layout", "i32"), ("dtype", "i32"), ("device_type", "i32"), ("device_index", "i32"), ("dim", "i64")) %}
field{{ loop.index0 }}:
  %{{ name }}.status = call i32 @{{ torch }}get_{{ name }}(ptr %tensor, ptr %result)
  %{{ name }} = load {{ type }}, ptr %result
  %{{ name }}.at = getelementptr i64, ptr %form, i64 {{ loop.index0 }}
  %{{ name }}.wanted = load {{ type }}, ptr %{{ name }}.at
  %{{ name }}.is_known = icmp eq i32 %{{ name }}.status, 0
  %{{ name }}.is_equal = icmp eq {{ type }} %{{ name }}, %{{ name }}.wanted
  %{{ name }}.fits = and i1 %{{ name }}.is_known, %{{ name }}.is_equal
  br i1 %{{ name }}.fits, label %{{ "get_sizes" if loop.last else "field" ~ loop.index }}, label %unfit
{% endfor %}

{% for name, next in (("sizes", "get_strides"), ("strides", "get_data_ptr"), ("data_ptr", "sign")) %}
get_{{ name }}:
  %{{ name }}.status = call i32 @{{ torch }}get_{{ name }}(ptr %tensor, ptr %result)
  %{{ name }} = load ptr, ptr %result
  %{{ name }}.is_known = icmp eq i32 %{{ name }}.status, 0
  br i1 %{{ name }}.is_known, label %{{ next }}, label %unfit
{% endfor %}

sign:
  %is_neg = call zeroext i1 @{{ torch }}is_neg(ptr %tensor)
  %is_null = icmp eq ptr %data_ptr, null
  %extents = getelementptr i64, ptr %form, i64 5
  br i1 %is_neg, label %unfit, label %axes

axes:
  %axis = phi i64 [0, %sign], [%next_axis, %compare]
  %is_done = icmp eq i64 %axis, %dim
  br i1 %is_done, label %fits, label %compare

compare:
  %size.at = getelementptr i64, ptr %sizes, i64 %axis
  %stride.at = getelementptr i64, ptr %strides, i64 %axis
  %size.wanted_at = getelementptr [2 x i64], ptr %extents, i64 %axis, i64 0
  %stride.wanted_at = getelementptr [2 x i64], ptr %extents, i64 %axis, i64 1
{% for name in ("size", "stride") %}
  %{{ name }} = load i64, ptr %{{ name }}.at
  %{{ name }}.wanted = load i64, ptr %{{ name }}.wanted_at
  %{{ name }}.is_equal = icmp eq i64 %{{ name }}, %{{ name }}.wanted
{% endfor %}
  %is_single = icmp eq i64 %size, 1
  %stride.is_unused = or i1 %is_single, %is_null
  %stride.fits = or i1 %stride.is_equal, %stride.is_unused
  %axis.fits = and i1 %size.is_equal, %stride.fits
  %next_axis = add i64 %axis, 1
  br i1 %axis.fits, label %axes, label %unfit

fits:
  %word = ptrtoint ptr %data_ptr to i64
  %address = select i1 %is_null, i64 {{ no_memory }}, i64 %word
  ret i64 %address
missing:
  ret i64 {{ missing }}
unfit:
  ret i64 {{ unfit }}
}

; `items` is a list of `count` tensors, or of dicts that have one under `key`, unless that is null.
define void @read_addresses(
  ptr %items, i64 %count, ptr %key, i64 %takes_grads, ptr %tensor_type, ptr %forms, ptr %words
) {
start:
  %has_key = icmp ne ptr %key, null
  %wants_grad = icmp ne i64 %takes_grads, 0
  br label %loop

loop:
  %k = phi i64 [0, %start], [%next, %store]
  %form = phi ptr [%forms, %start], [%next_form, %store]
  %is_done = icmp eq i64 %k, %count
  br i1 %is_done, label %done, label %fetch

fetch:
  %item = call ptr @{{ python }}PyList_GetItem(ptr %items, i64 %k)
  br i1 %has_key, label %look_up, label %found

look_up:
  %entry = call ptr @{{ python }}PyDict_GetItem(ptr %item, ptr %key)
  br label %found

found:
  %object = phi ptr [%item, %fetch], [%entry, %look_up]
  %is_absent = icmp eq ptr %object, null
  br i1 %is_absent, label %store, label %check_type

check_type:
  %type.at = getelementptr i8, ptr %object, i64 {{ type_offset }}
  %type = load ptr, ptr %type.at
  %is_subtype = call i32 @{{ python }}PyType_IsSubtype(ptr %type, ptr %tensor_type)
  %is_tensor = icmp ne i32 %is_subtype, 0
  br i1 %is_tensor, label %unwrap, label %store

unwrap:
  %own = getelementptr i8, ptr %object, i64 {{ tensor_offset }}
  br i1 %wants_grad, label %take_grad, label %examine

take_grad:
  %impl = load ptr, ptr %own
  %grad = call ptr @{{ torch }}grad(ptr %impl)
  br label %examine

examine:
  %tensor = phi ptr [%own, %unwrap], [%grad, %take_grad]
  %address = call i64 @address(ptr %tensor, ptr %form)
  br label %store

store:
  %word = phi i64 [{{ missing }}, %found], [{{ unfit }}, %check_type], [%address, %examine]
  %word.at = getelementptr i64, ptr %words, i64 %k
  store i64 %word, ptr %word.at
  %dim.at = getelementptr i64, ptr %form, i64 4
  %dim = load i64, ptr %dim.at
  %extents = getelementptr i64, ptr %form, i64 5
  %next_form = getelementptr [2 x i64], ptr %extents, i64 %dim
  %next = add i64 %k, 1
  br label %loop

done:
  ret void
}
