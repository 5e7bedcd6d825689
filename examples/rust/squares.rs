#![no_std]
#![feature(abi_gpu_kernel, stdarch_amdgpu)]

#[unsafe(no_mangle)]
pub unsafe extern "gpu-kernel" fn squares(out: *mut u32) {
    let i = core::arch::amdgpu::workitem_id_x();
    unsafe { out.add(i as usize).write(i * i) }
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    core::arch::amdgpu::endpgm()
}
