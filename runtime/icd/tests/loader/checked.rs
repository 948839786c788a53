//! What checked mode needs of the driver and of the process: which bytes the host has written, and where findings go.

use crate::host::*;
use crate::process::{again, alone, role};

const INTS: usize = 64;

#[test]
fn every_way_to_write_a_buffer_counts() {
    alone(&[], || {
        let host = Host::new();
        let source =
            "kernel void k(global int *in, global int *out) { out[get_global_id(0)] = in[get_global_id(0)] + 1; }";
        let (checked, unchecked) =
            (kernel_of(host.program(source, "-clforge-check"), "k").unwrap(), host.kernel(source));
        let (data, queue) = ([1i32; INTS], host.queue);
        let (full, out) = (host.buffer(&data), host.buffer(&data));
        let run = |kernel: cl_kernel, from: cl_mem, to: cl_mem, ints: usize| {
            set(kernel, 0, from);
            set(kernel, 1, to);
            host.launch(kernel, ints, 0).and(cl!(clFinish(queue)))
        };
        let half = |buffer: cl_mem| {
            let region = cl_buffer_region { origin: 0, size: 2 * INTS };
            create!(clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, untyped(&region))).unwrap()
        };
        // Each writes the first half of a buffer.
        let ways: [&dyn Fn(cl_mem) -> Result<(), Error>; 7] = [
            &|to| enqueue!(clEnqueueWriteBuffer(queue, to, CL_FALSE, 0, 2 * INTS, untyped(&data))),
            &|to| enqueue!(clEnqueueFillBuffer(queue, to, untyped(&data), 4, 0, 2 * INTS)),
            &|to| enqueue!(clEnqueueCopyBuffer(queue, full, to, 0, 0, 2 * INTS)),
            &|to| {
                let (origin, region) = ([0; 3], [INTS / 2, 4, 1]);
                let (origin, region) = (origin.as_ptr(), region.as_ptr());
                enqueue!(clEnqueueCopyBufferRect(queue, full, to, origin, origin, region, INTS, 0, 0, 0))
            },
            &|to| {
                let mapped =
                    create!(clEnqueueMapBuffer(queue, to, CL_TRUE, CL_MAP_WRITE, 0, 2 * INTS, 0, null(), null_mut()))?;
                enqueue!(clEnqueueUnmapMemObject(queue, to, mapped))
            },
            &|to| run(checked, full, to, INTS / 2),
            &|to| run(unchecked, full, half(to), INTS / 2),
        ];
        for (n, write) in ways.into_iter().enumerate() {
            let buffer = create!(clCreateBuffer(host.context, 0, 4 * INTS, null_mut())).unwrap();
            assert_eq!(run(checked, buffer, out, 1), Err(Error::OUT_OF_RESOURCES), "{n}");
            write(buffer).unwrap();
            assert_eq!(run(checked, buffer, out, INTS / 2), Ok(()), "{n}");
            assert_eq!(run(checked, buffer, out, INTS / 2 + 1), Err(Error::OUT_OF_RESOURCES), "{n}");
            // What the last launch stored is uninitialised too, but this buffer has no marks.
            assert_eq!(run(checked, out, buffer, INTS), Ok(()), "{n}");
            assert_eq!(run(checked, buffer, out, INTS), Ok(()), "{n}");
        }
    });
}

#[test]
fn overlapping_arguments_race_in_any_range() {
    let report = alone(&[("CLFORGE_CHECK", "races")], || {
        let host = Host::new();
        let source = "kernel void k(global int *a, global int *b) {
            size_t x = get_global_id(0), y = get_global_id(1);
            if (x == 12 && y == 26) a[0] = 1;
            if (WAITS) barrier(CLK_GLOBAL_MEM_FENCE);
            if (x == 16 && y == 26) a[1] = b[0];
        }";
        for waits in 0..2 {
            let kernel = kernel_of(host.program(source, &format!("-cl-std=CL3.0 -DWAITS={waits}")), "k").unwrap();
            let (a, b) = (host.buffer(&[0i32; 2]), host.buffer(&[0i32; 2]));
            let [offset, global, local] = [[10, 20], [7, 7], [4, 4]];
            for (second, outcome) in [(b, Ok(())), (a, Err(Error::OUT_OF_RESOURCES)), (b, Ok(()))] {
                set(kernel, 0, a);
                set(kernel, 1, second);
                enqueue!(clEnqueueNDRangeKernel(
                    host.queue,
                    kernel,
                    2,
                    offset.as_ptr(),
                    global.as_ptr(),
                    local.as_ptr()
                ))
                .unwrap();
                assert_eq!(cl!(clFinish(host.queue)), outcome);
            }
        }
    });
    let names_both = |line: &&str| line.contains("work-item (12, 26)") && line.contains("work-item (16, 26)");
    report.inspect(|report| assert_eq!(report.lines().filter(names_both).count(), 2, "{report}"));
}

#[test]
fn going_on_makes_a_write_to_a_read_only_buffer_unless_its_memory_is_the_hosts() {
    static LENT: [i32; INTS] = [7; INTS];
    let report = alone(&[("CLFORGE_CHECK", "1"), ("CLFORGE_CHECK_CONTINUE", "1")], || {
        let host = Host::new();
        let fill = host.kernel("kernel void k(global int *a) { a[get_global_id(0)] = 1; }");
        let branch = host.kernel("kernel void k(global int *a) { if (a[get_global_id(0)] == 2) a[-1] = 0; }");
        for (flags, pointer, expected) in [(0, null_mut(), 1), (CL_MEM_USE_HOST_PTR, untyped(&LENT), 7)] {
            let buffer = create!(clCreateBuffer(host.context, CL_MEM_READ_ONLY | flags, 4 * INTS, pointer)).unwrap();
            for kernel in [fill, branch] {
                set(kernel, 0, buffer);
                host.launch(kernel, INTS, 0).unwrap();
            }
            assert_eq!(host.read::<i32>(buffer), [expected; INTS]);
        }
    });
    report.inspect(|report| {
        let lines: Vec<&str> = report.lines().filter(|line| line.starts_with("clforge:")).collect();
        assert!(matches!(lines[..], [line] if line.ends_with("the memory is read-only")), "{report}");
    });
}

#[test]
fn a_program_can_go_on_past_its_faults_and_hears_of_each_once() {
    let report = alone(&[("CLFORGE_CHECK", "1"), ("CLFORGE_CHECK_CONTINUE", "1")], || {
        let host = Host::new();
        let kernel = host.kernel(
            "kernel void k(global int *a, int n) {\na[1] = 1;\nif (n > 1) a[2] = 1;\nif (n > 3) __builtin_trap();\n}",
        );
        set(kernel, 0, host.buffer(&[0i32]));
        for n in 0..5 {
            set(kernel, 1, n);
            // A trap fails a launch without checked mode too.
            assert_eq!(host.launch(kernel, 1, 0).and(cl!(clFinish(host.queue))).is_ok(), n < 4);
            eprintln!("launched {n}");
        }
    });
    report.inspect(|report| {
        let (before_trap, _) = report.split_once("launched 3").unwrap();
        let starts: Vec<&str> = before_trap.lines().map(|line| line.split(": in kernel").next().unwrap()).collect();
        let expected = ["clforge: <source>:2", "launched 0", "launched 1", "clforge: <source>:3", "launched 2"];
        assert!(starts.ends_with(&expected), "{report}");
    });
}

#[test]
fn findings_go_to_a_json_file_and_can_end_the_process() {
    if role().is_some() {
        let host = Host::new();
        let source = "kernel void k(global int *bins) {\n#line 7 \"a \\\"b\\\".cl\"\nbins[0] = get_global_id(0);\n}";
        let kernel = host.kernel(source);
        set(kernel, 0, host.buffer(&[0i32]));
        for items in [1, 2] {
            // Like a test suite that ignores errors.
            _ = host.launch(kernel, items, 0).and(cl!(clFinish(host.queue)));
            println!("survived {items}");
        }
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("findings");
    for (setting, status) in [("", 0), ("42", 42)] {
        let mut child = again("racing");
        let output = child
            .env("CLFORGE_CHECK", "1")
            .env("CLFORGE_CHECK_JSON", &path)
            .env("CLFORGE_CHECK_EXIT", setting)
            .output()
            .unwrap();
        let (printed, errors) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
        assert_eq!(
            (output.status.code(), printed.matches("survived").count()),
            (Some(status), if status == 0 { 2 } else { 1 })
        );
        assert!(errors.contains("data race"), "{errors}");
    }
    let lines = std::fs::read_to_string(&path).unwrap();
    assert_eq!(lines.lines().count(), 2);
    let expected = |[own, other]: [u32; 2]| {
        let by = |id: u32| format!(r#""file":"a \"b\".cl","line":7,"work_item":[{id}],"access":"write""#);
        let message = format!(
            "writes 4 bytes at offset 0 of argument `bins` (4 bytes): \
             data race with work-item ({other}), which writes there at a \\\"b\\\".cl:7"
        );
        let (bytes, own, other) = (r#""object":"argument `bins`","offset":0,"bytes":4"#, by(own), by(other));
        format!(r#"{{"kind":"data-race","kernel":"k",{own},"message":"{message}",{bytes},"other":{{{other}}}}}"#)
    };
    // Either work-item may be the one that finds the other.
    assert!(lines.lines().all(|line| line == expected([0, 1]) || line == expected([1, 0])), "{lines}");
}
