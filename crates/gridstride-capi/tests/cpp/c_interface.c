// The C interface, from C.
#include <gridstride/gridstride.h>
#include <stdio.h>
#include <string.h>

const gridstride_exports* gridstride_exported(void);

static int failures = 0;

// With no `expected` text, the call must succeed.
static void expect(gridstride_status status, const char* expected, int line) {
    const bool is_right =
        expected ? status == GRIDSTRIDE_STATUS_INVALID_ARGUMENT && strstr(gridstride_last_error(), expected)
                 : status == GRIDSTRIDE_STATUS_OK;
    if (!is_right) fprintf(stderr, "line %d: status %d: %s\n", line, (int)status, gridstride_last_error());
    failures += !is_right;
}

#define OK(call) expect(call, NULL, __LINE__)
#define REFUSED(expected, call) expect(call, expected, __LINE__)

// Breaks one field for one launch.
#define REFUSED_WITH(expected, field, value)                  \
    do {                                                      \
        const __typeof__(field) before = (field);             \
        (field) = (value);                                    \
        REFUSED(expected, gridstride_launch(&call, NULL, 0)); \
        (field) = before;                                     \
    } while (0)

int main(void) {
    const float a = 2, x[4] = {1, 2, 3, 4};
    float y[3] = {0};
    gridstride_buffer* buffer = NULL;
    OK(gridstride_buffer_new(3, sizeof(float), _Alignof(float), &buffer));
    gridstride_argument arguments[] = {
        {.kind = GRIDSTRIDE_VALUE, .span = {.host = &a, .len = 1, .element_bytes = 4}},
        {.kind = GRIDSTRIDE_INPUT, .span = {.host = x, .len = 3, .element_bytes = 4}},
        {.kind = GRIDSTRIDE_OUTPUT, .span = {.buffer = buffer, .len = 3, .element_bytes = 4}},
    };
    gridstride_call call = {.arguments = arguments, .argument_count = 3, .range = {.rank = 1, .end = {3}}};
    OK(gridstride_kernel_find(gridstride_exported(), "saxpy", 0, &call.kernel));
    OK(gridstride_launch(&call, NULL, 0));

    REFUSED_WITH("`kernel` is a null pointer", call.kernel, NULL);
    REFUSED_WITH("`arguments` is a null pointer", call.arguments, NULL);
    REFUSED_WITH("takes 3 arguments, not 2", call.argument_count, 2);
    REFUSED_WITH("one to three axes", call.range.rank, 0);
    REFUSED_WITH("the most is 3", call.range.rank, 4);
    REFUSED_WITH("is -3, but cannot be negative", call.range.end[0], -3);
    REFUSED_WITH("starts at 0", call.range.start[0], 1);
    REFUSED_WITH("cannot be negative", call.block, -1);
    REFUSED_WITH("a value of 4 bytes", arguments[0].span.element_bytes, 2);
    REFUSED_WITH("`x` of kernel `saxpy` is a null pointer", arguments[1].span.host, NULL);
    REFUSED_WITH("aligned to 4 bytes", arguments[1].span.host, (const char*)x + 1);
    REFUSED_WITH("elements of 2 bytes", arguments[1].span.element_bytes, 2);
    REFUSED_WITH("length of `x` of kernel `saxpy` is -1", arguments[1].span.len, -1);
    REFUSED_WITH("more than memory can hold", arguments[1].span.len, INT64_MAX);
    REFUSED_WITH("may be written", arguments[2].kind, GRIDSTRIDE_INPUT);
    REFUSED_WITH("means nothing", arguments[2].kind, 99);
    REFUSED_WITH("not inside a buffer of 3", arguments[2].span.first, 1);
    REFUSED("returns 0 bytes", gridstride_launch(&call, y, 4));
    REFUSED("`call` is a null pointer", gridstride_launch(NULL, NULL, 0));
    REFUSED("there are saxpy", gridstride_kernel_find(gridstride_exported(), "saxby", 0, &call.kernel));
    REFUSED("build both again", gridstride_kernel_find(gridstride_exported(), "saxpy", 2, &call.kernel));
    REFUSED("null pointer", gridstride_kernel_find(NULL, NULL, 0, NULL));
    REFUSED("null pointer", gridstride_buffer_new(1, 4, 4, NULL));
    REFUSED("cannot be negative", gridstride_buffer_new(-1, 4, 4, &buffer));
    REFUSED("no type has", gridstride_buffer_new(1, 4, 3, &buffer));
    REFUSED("null pointer", gridstride_copy(NULL, NULL));
    REFUSED("null pointer", gridstride_loop_launch(NULL, NULL));
    REFUSED("null pointer", gridstride_loop_check_addresses("loop", NULL, 1, NULL));
    REFUSED("null pointer", gridstride_scratch_new(1, 4, 4, NULL, NULL, NULL));
    REFUSED("null pointer", gridstride_workspace_new(1, 4, 4, NULL, NULL, NULL, NULL));
    REFUSED("null pointer", gridstride_context_id(NULL));
    REFUSED("null pointer", gridstride_profiler_push(NULL));
    REFUSED("null pointer", gridstride_parallel_for(1, NULL, NULL, NULL));

    const gridstride_span host = {.host = y, .len = 3, .element_bytes = 4};
    OK(gridstride_copy(&arguments[2].span, &host));
    OK(gridstride_buffer_free(buffer));
    OK(gridstride_buffer_free(NULL));
    failures += y[0] != 2 || y[1] != 4 || y[2] != 6;
    printf("%d failures\n", failures);
    return failures != 0;
}
