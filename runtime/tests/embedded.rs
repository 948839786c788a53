//! A program whose kernels were compiled with it runs on a machine that has no LLVM and no cache.
#![cfg(all(feature = "cpu", feature = "embed", feature = "save", target_os = "linux"))]

use std::env;
use std::process::Command;

use clforge::*;

kernels!(
    Sums,
    "typedef struct { int offset; float scale; } Rule;
    kernel void scan(Rule rule, global const float *x, global float *sums, local float *tile) {
        tile[get_local_id(0)] = x[get_global_id(0) - get_global_offset(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
        float sum = 0;
        for (size_t i = 0; i <= get_local_id(0); i++) sum += tile[i];
        sums[get_global_id(0) - get_global_offset(0)] = sum * rule.scale + rule.offset + BIAS;
    }",
    defines(BIAS = 100),
    structs,
    targets(avx512, avx2, sse2, neon),
);

const SAVED: &str = "CLFORGE_TEST_SAVED";

fn launch(context: &Context, sums: &mut Sums) -> Result<()> {
    let queue = Queue::new(context, &Device::built_in()?)?;
    let (x, rule) = (Buffer::from_vec(context, vec![1.0; 1 << 18])?, Rule { offset: 1, scale: 2.0 });
    for (len, group, offset) in [(1 << 18, 64, 0), (6, 3, 0), (40, 20, 5), (1 << 18, 16, 0), (512, 256, 0)] {
        let (mut out, range) = (Buffer::zeroed(context, len)?, NdRange::new([len]).local([group]).offset([offset]));
        sums.scan(rule, &x, &mut out, Local::new(group)).run(&queue, range)?;
        assert!(out.into_vec()?.into_iter().eq((0..len).map(|index| (103 + 2 * (index % group)) as f32)));
    }
    let wrong = sums.scan.with((0_u64, &x, Null, Local::<f32>::new(1))).run(&queue, 1).unwrap_err();
    assert!(wrong.cause().contains("`Rule` is no scalar"), "{wrong}");
    Ok(())
}

#[test]
fn embedded_and_saved_kernels_run_without_llvm() -> Result<()> {
    let context = Context::new(&Device::built_in()?)?;
    if let Ok(saved) = env::var(SAVED) {
        assert!(!Device::built_in()?.compiler_available()?);
        // SAFETY: each launch has one work-item for each sum, and a tile with an item for each in a group.
        launch(&context, &mut unsafe { Sums::new(&context) }?)?;
        let Ok(file) = std::fs::File::open(saved) else { return Ok(()) };
        // SAFETY: as above.
        return launch(
            &context,
            &mut Sums::from_program(&unsafe { ProgramConfig::load(&context, file)?.build()?.trust() })?,
        );
    }
    let mut saved = tempfile::NamedTempFile::new().unwrap();
    Program::configure(&context, Sums::SOURCE).define("BIAS", 100).save(&mut saved, Contents::SourceAndBinaries)?;
    // A saved configuration has code for this CPU's own instruction set.
    for (limit, saved) in [(None, saved.path()), (Some("avx2"), "".as_ref()), (Some("sse2"), "".as_ref())] {
        let mut child = Command::new(env::current_exe().unwrap());
        child.envs([("CLFORGE_CLANG", "/absent"), ("CLFORGE_CACHE_MIB", "0")]).env(SAVED, saved);
        let output = child.envs(limit.map(|limit| ("CLFORGE_ISA", limit))).output().unwrap();
        assert!(output.status.success(), "{limit:?}: {}", String::from_utf8_lossy(&output.stdout));
    }
    Ok(())
}
