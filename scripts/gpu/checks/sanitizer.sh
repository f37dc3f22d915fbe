# shellcheck shell=bash
# The behaviour suite's GPU tests under each tool of compute-sanitizer, side by side.
export PROPTEST_CASES=4
declare -A started

# sanitize NAME TOOL TEST_ARGUMENTS...
sanitize() {
    # Some tests make the driver refuse a call on purpose.
    timeout 300 compute-sanitizer --tool "$2" --error-exitcode 1 --report-api-errors no --print-limit 10 \
        tests/behaviour --ignored --format terse --skip large:: --skip processes:: "${@:3}" \
        >"$RESULTS/sanitizer-$1.txt" 2>&1 &
    started[$1]=$!
}

scans=(scans:: parts:: bins:: algorithms::)
sanitize memcheck-maps memcheck maps:: ranges::
sanitize memcheck-panics memcheck panics:: numerics::
sanitize memcheck-programs memcheck programs:: queues:: awaiting::
sanitize memcheck-rest memcheck --skip maps:: --skip ranges:: --skip panics:: --skip numerics:: \
    --skip programs:: --skip queues:: --skip awaiting:: "${scans[@]/#/--skip=}"
sanitize memcheck-scans memcheck "${scans[@]}"
# With several host threads launching, racecheck makes no progress.
sanitize racecheck-reductions racecheck --test-threads 1 inner_reductions a_histogram
sanitize racecheck-tiles racecheck --test-threads 1 teams:: --skip inner_reductions
sanitize racecheck-scans racecheck --test-threads 1 a_scan_restarts a_scan_pairs a_short_list a_team_scans \
    bad_offsets a_bin_out_of a_sort_is_recorded
sanitize racecheck-parts racecheck --test-threads 1 rows_and_columns_of segments_of_any runs_of_equal several_bins
sanitize racecheck-pairs racecheck --test-threads 1 values_of_any_size_keep
sanitize synccheck synccheck teams:: reductions:: a_histogram a_scan_restarts a_short_list a_sort_is_recorded
sanitize initcheck initcheck buffers:: pieces:: reductions:: recordings:: every_kind_of_host_memory

failed=0
for name in "${!started[@]}"; do
    if wait "${started[$name]}"; then
        echo "$name: $(grep -E '^test result|SUMMARY' "$RESULTS/sanitizer-$name.txt" | xargs)"
    else
        echo "$name FAILED"
        tail -n 25 "$RESULTS/sanitizer-$name.txt"
        failed=1
    fi
done
exit "$failed"
