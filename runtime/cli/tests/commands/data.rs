//! The data that `clforge run` reads and writes.

use ndarray::{Array2, array};
use ndarray_npy::ReadNpyExt;

use crate::{COPY, Folder};

fn npy(descr: &str, fortran_order: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': {descr}, 'fortran_order': {fortran_order}, 'shape': {shape}, }}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data].concat()
}

#[test]
fn run_reads_every_layout_of_npy_alike() {
    let (rows, columns) = ([1_i16, 2, 3, 4, 5, 6], [1_i16, 4, 2, 5, 3, 6]);
    let plain = npy("'<i2'", "False", "(2, 3)", rows.map(i16::to_le_bytes).as_flattened());
    let transposed = npy("'>i2'", "True", "(2, 3)", columns.map(i16::to_be_bytes).as_flattened());
    let folder = Folder::new(&[
        ("k.cl", COPY),
        ("a.npy", &plain),
        ("b=1.npy", &transposed),
        ("short.npy", &plain[..plain.len() - 1]),
    ]);
    for file in ["a.npy", "b=1.npy"] {
        assert_eq!(
            folder.prints(&format!("clforge run k.cl -DT=short3 {file} zeros:2")),
            "to = [(1, 2, 3), (4, 5, 6)]\n"
        );
    }
    assert_eq!(folder.prints("clforge run k.cl -DT=short3 a.npy zeros:2 -o to=out.npy"), "");
    assert_eq!(Array2::<i16>::read_npy(&folder.read("out.npy")[..]).unwrap(), array![[1, 2, 3], [4, 5, 6]]);

    folder.refuses("clforge run k.cl -DT=float a.npy zeros:6", "holds int16, and the kernel takes float32");
    folder.refuses("clforge run k.cl -DT=short2 a.npy zeros:3", "last dimension, 3");
    folder.refuses("clforge run k.cl -DT=short short.npy zeros:6", "short.npy: it is shorter");
}

#[test]
fn run_passes_vectors_typedefs_structs_and_local_memory() {
    let source = "typedef uint word; typedef struct { uchar a; ushort b; } Pair;
        kernel void other() {}
        kernel void k(word2 add, local word *tile, global const Pair *pairs, global word *sums) {
            size_t i = get_local_id(0);
            tile[i] = pairs[i].a + pairs[i].b;
            barrier(CLK_LOCAL_MEM_FENCE);
            sums[get_global_id(1) * 2 + i] += tile[1 - i] + add.y;
        }";
    let pairs = npy("[('a', '|u1'), ('', '|V1'), ('b', '<u2')]", "False", "(2,)", &[1, 0, 2, 0, 3, 0, 0, 1]);
    let folder = Folder::new(&[("k.cl", source.as_bytes()), ("pairs.npy", &pairs)]);
    let line = "clforge run k.cl -Dword2=uint2 sums=range:2x2 0,1000 2 pairs.npy -g 2x2 -l 2x1 -r 3";
    assert_eq!(folder.prints(&format!("{line} -k k")), "sums = [1259, 1004, 1261, 1006]\n");
    folder.refuses(line, "choose a kernel with --kernel: other, k");
}

fn floats(values: &[f32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

const BODY: &str = "typedef struct { float mass; int id; } Body; typedef struct { float x, y; } Point;
    typedef struct { char tag; float3 at; Point path[2]; union { int whole; char part; } any; } Deep;";

fn with_structs(files: &[(&str, &[u8])]) -> Folder {
    Folder::new(&[&[("k.cl", &[BODY.as_bytes(), COPY].concat()[..])], files].concat())
}

#[test]
fn a_file_is_never_reinterpreted_for_a_struct() {
    let record = |descr, data: &[u8]| npy(descr, "False", "(1,)", data);
    let folder = with_structs(&[
        ("double.npy", &record("'<f8'", &1.5_f64.to_le_bytes())),
        ("big.npy", &record("[('mass', '>f4'), ('id', '>i4')]", &[0x3f, 0xc0, 0, 0, 0, 0, 0, 7])),
        (
            "swapped.npy",
            &record("[('id', '<i4'), ('', '|V3'), ('mass', '<f4')]", &[7, 0, 0, 0, 9, 9, 9, 0, 0, 0xc0, 0x3f]),
        ),
        ("bytes.npy", &npy("'|u1'", "False", "(1, 8)", &[0, 0, 0xc0, 0x3f, 7, 0, 0, 0])),
        ("unsigned.npy", &record("[('mass', '<f4'), ('id', '<u4')]", &[0; 8])),
        ("renamed.npy", &record("[('mass', '<f4'), ('key', '<i4')]", &[0; 8])),
        ("pairs.npy", &npy("'>f4'", "False", "(1, 2)", &[0x3f, 0xc0, 0, 0, 0x40, 0, 0, 0])),
    ]);
    for file in ["big", "swapped", "bytes"] {
        assert_eq!(
            folder.prints(&format!("clforge run k.cl -DT=Body {file}.npy zeros:1")),
            "to = [{mass=1.5, id=7}]\n"
        );
    }
    assert_eq!(folder.prints("clforge run k.cl -DT=Point pairs.npy zeros:1"), "to = [{x=1.5, y=2.0}]\n");
    for (item, file, words) in [
        ("Body", "double", "holds float64"),
        ("Point", "double", ".astype(numpy.float32)"),
        ("Body", "pairs", "as records"),
        ("Body", "unsigned", "field `id`: it holds uint32, and the kernel takes int32"),
        ("Body", "renamed", "no field `key`"),
    ] {
        folder.refuses(&format!("clforge run k.cl -DT={item} {file}.npy zeros:1"), words);
    }
}

#[test]
fn complex_numbers_and_pyopencls_vectors_keep_all_their_parts() {
    let titled = "[(('x', 's0'), '<f4'), (('y', 's1'), '<f4'), (('z', 's2'), '<f4'), ('padding0', '<f4')]";
    let folder = with_structs(&[
        ("c8.npy", &npy("'<c8'", "False", "(1,)", &floats(&[1.0, 2.0]))),
        ("c16.npy", &npy("'<c16'", "False", "(1,)", &[0; 16])),
        ("v3.npy", &npy(titled, "False", "(1,)", &floats(&[1.0, 2.0, 3.0, 0.0]))),
    ]);
    for (item, file, shown, descr) in
        [("float2", "c8", "(1.0, 2.0)", "'<c8'"), ("float3", "v3", "(1.0, 2.0, 3.0)", titled)]
    {
        folder.prints(&format!("clforge run k.cl -DT={item} {file}.npy like:from -o to=out.npy"));
        assert!(String::from_utf8_lossy(&folder.read("out.npy")).contains(descr));
        assert_eq!(folder.prints(&format!("clforge run k.cl -DT={item} out.npy zeros:1")), format!("to = [{shown}]\n"));
    }
    folder.refuses("clforge run k.cl -DT=float2 c16.npy zeros:1", ".astype(numpy.complex64)");
    folder.refuses("clforge run k.cl -DT=float c8.npy zeros:1", "needs `float2`");
    folder.refuses("clforge run k.cl -DT=int c8.npy zeros:1", "needs `float2`");
}

#[test]
fn a_struct_is_written_as_it_is_printed_and_survives_a_file() {
    let folder = with_structs(&[]);
    let deep = "{tag=-1, at=(1.0, 2.0, 3.0), path=({x=4.0, y=5.0}, {x=0.0, y=6.0}), any=(1, 0, 0, 0)}";
    let brief = "{.tag = -1, at=(1,2,3), path=[{4,5}, {y=6}], any=(1,0,0,0),}";
    for given in [deep, brief] {
        folder.prints(&format!("clforge run k.cl -DT=Deep '{given}' zeros:1 -o to=deep.npy"));
        assert_eq!(folder.prints("clforge run k.cl -DT=Deep deep.npy zeros:1"), format!("to = [{deep}]\n"));
    }
    assert_eq!(folder.prints("clforge run k.cl -DT=Point range:2 zeros:2"), "to = [{x=0.0, y=1.0}, {x=2.0, y=3.0}]\n");
    for (given, words) in [
        ("{z=1}", "no field `z`"),
        ("{1}", "1 values stand where 2"),
        ("{x=1,x=2}", "twice"),
        ("{x=1,2}", "name all"),
        ("{1,2", "closing bracket"),
        ("{1,(2)}", "`y`: a list stands"),
        (&"{".repeat(100), "nest"),
    ] {
        folder.refuses(&format!("clforge run k.cl -DT=Point '{given}' zeros:1"), words);
    }
}

#[test]
fn png_files_pass_through_buffers_and_images() {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, 2, 1);
    encoder.set_color(png::ColorType::Rgb);
    encoder.write_header().unwrap().write_image_data(&[255, 0, 51, 1, 2, 3]).unwrap();
    let flip = b"kernel void flip(read_only image2d_t from, sampler_t how, write_only image2d_t to) {
        int x = get_global_id(0);
        WRITE(to, (int2)(x, 0), READ(from, how, (int2)(1 - x, 0)));
    }";
    let folder = Folder::new(&[("k.cl", COPY), ("flip.cl", flip), ("in.png", &file)]);
    let pixels =
        |line: &str| folder.prints(&format!("{line} -o to=out.png && clforge run k.cl -DT=uchar out.png like:from"));
    assert_eq!(pixels("clforge run k.cl -DT=float3 in.png like:from"), "to = [255, 0, 51, 1, 2, 3]\n");
    assert_eq!(pixels("clforge run k.cl -DT=uchar4 in.png zeros:1x2"), "to = [255, 0, 51, 255, 1, 2, 3, 255]\n");
    for (suffix, kind) in [("f", ""), ("ui", ":uint")] {
        let line = format!(
            "clforge run flip.cl -DREAD=read_image{suffix} -DWRITE=write_image{suffix} in.png{kind} edge like:from{kind}"
        );
        assert_eq!(pixels(&line), "to = [1, 2, 3, 255, 255, 0, 51, 255]\n");
    }
    assert!(folder.prints("clforge run k.cl -DT=float in.png zeros:3").contains("[1.0, 0.0, 0.2]"));
    folder.refuses("clforge run k.cl -DT=int in.png zeros:1", "its samples are `uchar`");
    folder.refuses("clforge run k.cl -DT=uchar2 in.png zeros:1", "3 channels");
    folder.refuses("clforge run k.cl -DT=uchar4 in.png zeros:2 -o to=flat.png", "ROWSxCOLUMNS");
}
