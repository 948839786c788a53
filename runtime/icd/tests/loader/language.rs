//! Kernels of the kinds that CPU drivers get wrong, from source to result.

use crate::host::*;
use crate::process::alone;

/// What `kernel void k(global int *v)` makes of `input`.
fn run(body: &str, input: &[i32], local: usize) -> Vec<i32> {
    let host = Host::new();
    let source = format!("kernel void k(global int *v) {{ int g = get_global_id(0), l = get_local_id(0); {body} }}");
    let (kernel, buffer) = (host.kernel(&source), host.buffer(input));
    set(kernel, 0, buffer);
    host.launch(kernel, input.len(), local).unwrap();
    host.read(buffer)
}

#[test]
fn barriers_hold_in_loops_that_differ_between_groups_and_after_returns() {
    let body = "local int ring[20];
        if (l >= 20) return;
        int mine = v[g];
        for (int turn = 0; ; turn++) {
            if (turn == get_group_id(0)) break;
            ring[l] = mine;
            barrier(CLK_LOCAL_MEM_FENCE);
            if (l % 3) mine = ring[(l + 1) % 20]; else mine = ring[(l + 1) % 20] + 0 * turn;
            barrier(CLK_LOCAL_MEM_FENCE);
        }
        v[g] = mine;";
    let input: Vec<i32> = (0..23 * 5).collect();
    let mut expected = input.clone();
    expected.chunks_mut(23).enumerate().for_each(|(group, items)| items[..20].rotate_left(group));
    assert_eq!(run(body, &input, 23), expected);
}

#[test]
fn a_kernel_with_many_barriers_builds() {
    let step = "if (v[0] >= 0) { pair[l] = x; barrier(CLK_LOCAL_MEM_FENCE); x = pair[1 - l] + 1; barrier(CLK_LOCAL_MEM_FENCE); }";
    let body = format!("local int pair[2]; int x = v[g]; {} v[g] = x;", step.repeat(41));
    assert_eq!(run(&body, &[0, 100], 2), [141, 41]);
}

#[test]
fn large_private_arrays_survive_a_barrier() {
    let body = "int own[5000];
        for (int i = 0; i < 5000; i++) own[i] = i ^ g;
        barrier(CLK_GLOBAL_MEM_FENCE);
        v[g] = own[v[g]];";
    assert_eq!(run(body, &[4999; 600], 300), (0..600).map(|item| 4999 ^ item).collect::<Vec<_>>());
}

#[test]
fn integer_division_does_not_trap() {
    let results = run("v[g] = INT_MIN / v[g] + INT_MIN % v[g];", &[0, -1, 2], 0);
    assert_eq!(results[2], i32::MIN / 2);
}

#[test]
fn no_access_strays_past_the_end_of_a_page() {
    let (host, page) = (Host::new(), 64 << 10);
    let kernel =
        host.kernel("kernel void k(global int *v) { size_t i = get_global_id(0); vstore3(vload3(i, v) + 1, i, v); }");
    // SAFETY: a new mapping, whose second half is made inaccessible.
    let end = unsafe {
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let end =
            libc::mmap(null_mut(), 2 * page, access, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS, -1, 0).byte_add(page);
        assert_eq!(libc::mprotect(end, page, libc::PROT_NONE), 0);
        end
    };
    let buffer =
        create!(clCreateBuffer(host.context, CL_MEM_USE_HOST_PTR, 37 * 12, end.wrapping_byte_sub(37 * 12))).unwrap();
    set(kernel, 0, buffer);
    host.launch(kernel, 37, 0).unwrap();
    assert_eq!(host.read::<i32>(buffer), [1; 37 * 3]);
}

#[test]
fn what_a_kernel_prints_is_out_when_its_command_ends() {
    let printed = alone(&[], || {
        run(r#"printf("[%5.1f|%#x|%v2hld|%s]", 2.25f + 1, v[g], (int2)(1, -2), "%d");"#, &[255], 0);
        println!("after");
    });
    assert!(printed.is_none_or(|text| text.contains("[  3.2|0xff|1,-2|%d]after")));
}

#[test]
fn a_pointer_of_a_named_space_is_in_that_space_whoever_made_it() {
    let host = Host::new();
    let source = "kernel void k(global long *v) {
        local int *theirs = (local int *)v[0];
        v[0] = (to_local(theirs) == theirs) + 2 * (to_global(theirs) == 0);
    }";
    let (kernel, buffer) = (kernel_of(host.program(source, "-cl-std=CL3.0"), "k").unwrap(), host.buffer(&[4096i64]));
    set(kernel, 0, buffer);
    host.launch(kernel, 1, 1).unwrap();
    assert_eq!(host.read::<i64>(buffer), [3]);
}
