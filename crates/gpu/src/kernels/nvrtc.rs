//! Compiles the CUDA C of the kernels for an H100, which needs NVRTC but no device.

use std::ffi::{CStr, CString, c_char};

use cubecl::cuda::{CudaCompiler, install};
use cubecl::prelude::*;
use cubecl::{Compiler, ExecutionMode};
use cubecl_cpp::shared::{CompilationOptions, CppSupportedFeatures};
use cudarc::nvrtc::result as nvrtc;

use super::{Kernel, Spec};

/// Every kernel, at one rate, which sets only the size of a tile.
fn kernels() -> Vec<Kernel> {
    let mut kernels = vec![Kernel::FindStarts, Kernel::Join];
    for (rank, bits) in (1..=3).flat_map(|rank| [(rank, 32), (rank, 64)]) {
        let spec = |lanes, rate_bound| Spec {
            rank,
            bits,
            lanes,
            rate_bound,
        };
        kernels.extend([Kernel::Gather, Kernel::Restore].map(|kernel| kernel(spec(1, None))));
        for spec in [
            spec(4, None),
            spec(1, None),
            spec(4, Some(16)),
            spec(1, Some(16)),
        ] {
            kernels.extend([Kernel::Encode(spec), Kernel::Decode(spec)]);
        }
    }
    kernels
}

/// The PTX, and what `ptxas` says of the machine code.
#[allow(unsafe_code)]
fn compile(source: String) -> [String; 2] {
    let options = [
        "--gpu-architecture=sm_90a".into(),
        "--ptxas-options=--verbose".into(),
        format!("--include-path={}", install::include_path().display()),
        format!("--include-path={}", install::cccl_include_path().display()),
    ];
    let source = CString::new(source).unwrap();
    let program = nvrtc::create_program(&source, None).unwrap();
    // SAFETY: the program was just made, its source outlives it, and it is destroyed last.
    let (ptx, log) = unsafe {
        let ptx = nvrtc::compile_program(program, &options).and_then(|()| nvrtc::get_ptx(program));
        let log = nvrtc::get_program_log(program).unwrap();
        nvrtc::destroy_program(program).unwrap();
        (ptx, log)
    };
    let text = |characters: &[c_char]| {
        let text = CStr::from_bytes_until_nul(bytemuck::cast_slice(characters)).unwrap();
        text.to_string_lossy().into_owned()
    };
    let log = text(&log);
    [text(&ptx.expect(&log)), log]
}

#[test]
#[ignore = "needs libnvrtc, and CUDA's headers under CUDA_PATH"]
fn kernels_compile_for_cuda_and_keep_blocks_in_registers() {
    let options = CompilationOptions {
        warp_size: 32,
        supports_features: CppSupportedFeatures {
            grid_constants: true,
            ..Default::default()
        },
    };
    let mut with_local_memory = Vec::new();
    for kernel in kernels() {
        let (mode, addresses) = (ExecutionMode::Unchecked, kernel.address_type());
        let code = CudaCompiler::default().compile(kernel.define(), &options, mode, addresses);
        let code = code.unwrap();
        let shared = code.shared_memory_size();
        if let Kernel::Encode(spec) | Kernel::Decode(spec) = kernel {
            assert!(
                shared <= spec.shared_bytes(),
                "{kernel:?} shares {shared} bytes"
            );
        }
        let [ptx, log] = compile(code.to_string());
        assert!(!ptx.contains(".f32") && !ptx.contains(".f64"), "{kernel:?}");
        if let Kernel::Encode(spec @ Spec { lanes: 4, .. })
        | Kernel::Decode(spec @ Spec { lanes: 4, .. }) = kernel
        {
            let is_vector = |line: &&str| line.contains(".global") && line.contains(".v");
            let vectors = ptx.lines().filter(is_vector).count();
            assert!(
                128 * vectors >= spec.cells() * spec.bits as usize,
                "{kernel:?}"
            );
        }
        let number_before = |words: &str| {
            let (before, _) = log.split_once(words).expect(&log);
            before.rsplit(' ').next().unwrap().parse::<u32>().unwrap()
        };
        let (registers, local) = (
            number_before(" registers"),
            number_before(" bytes stack frame"),
        );
        println!("{kernel:?}: {registers} registers, {shared} bytes shared, {local} local");
        // 64 `f64`s and their planes fill the registers, and a few spill. An array would take more.
        let is_fullest = matches!(kernel, Kernel::Decode(spec) if spec.cells() == 64 && spec.bits == 64 && spec.rate_bound.is_some());
        if local > if is_fullest { 32 } else { 0 } {
            with_local_memory.push(kernel);
        }
    }
    assert_eq!(with_local_memory, []);
}
