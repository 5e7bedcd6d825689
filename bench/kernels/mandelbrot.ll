; ModuleID = 'mandelbrot.cl'
source_filename = "mandelbrot.cl"
target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

; Function Attrs: nofree norecurse nosync nounwind memory(argmem: write)
define protected amdgpu_kernel void @mandelbrot(ptr addrspace(1) noundef writeonly align 4 captures(none) %0, i32 noundef %1, i32 noundef %2) local_unnamed_addr #0 !kernel_arg_addr_space !8 !kernel_arg_access_qual !9 !kernel_arg_type !10 !kernel_arg_base_type !10 !kernel_arg_type_qual !11 !reqd_work_group_size !12 {
  %4 = tail call i32 @llvm.amdgcn.workgroup.id.x()
  %5 = shl i32 %4, 3
  %6 = tail call i32 @llvm.amdgcn.workitem.id.x()
  %7 = add i32 %5, %6
  %8 = tail call i32 @llvm.amdgcn.workgroup.id.y()
  %9 = shl i32 %8, 3
  %10 = tail call i32 @llvm.amdgcn.workitem.id.y()
  %11 = add i32 %9, %10
  %12 = uitofp i32 %7 to float
  %13 = insertelement <2 x float> poison, float %12, i64 0
  %14 = uitofp i32 %11 to float
  %15 = insertelement <2 x float> %13, float %14, i64 1
  %16 = uitofp i32 %1 to float
  %17 = fdiv float 3.000000e+00, %16, !fpmath !13
  %18 = insertelement <2 x float> poison, float %17, i64 0
  %19 = shufflevector <2 x float> %18, <2 x float> poison, <2 x i32> zeroinitializer
  %20 = tail call <2 x float> @llvm.fmuladd.v2f32(<2 x float> %15, <2 x float> %19, <2 x float> <float -2.000000e+00, float -1.500000e+00>)
  %21 = icmp eq i32 %2, 0
  br i1 %21, label %40, label %22

22:                                               ; preds = %3, %30
  %23 = phi i32 [ %38, %30 ], [ 0, %3 ]
  %24 = phi <2 x float> [ %37, %30 ], [ zeroinitializer, %3 ]
  %25 = extractelement <2 x float> %24, i64 0
  %26 = extractelement <2 x float> %24, i64 1
  %27 = fmul float %26, %26
  %28 = tail call float @llvm.fmuladd.f32(float %25, float %25, float %27)
  %29 = fcmp olt float %28, 4.000000e+00
  br i1 %29, label %30, label %40

30:                                               ; preds = %22
  %31 = fneg float %27
  %32 = tail call float @llvm.fmuladd.f32(float %25, float %25, float %31)
  %33 = insertelement <2 x float> poison, float %32, i64 0
  %34 = fmul float %25, 2.000000e+00
  %35 = fmul float %26, %34
  %36 = insertelement <2 x float> %33, float %35, i64 1
  %37 = fadd <2 x float> %20, %36
  %38 = add nuw i32 %23, 1
  %39 = icmp eq i32 %38, %2
  br i1 %39, label %40, label %22

40:                                               ; preds = %22, %30, %3
  %41 = phi i32 [ 0, %3 ], [ %23, %22 ], [ %2, %30 ]
  %42 = mul i32 %1, %11
  %43 = add i32 %42, %7
  %44 = zext i32 %43 to i64
  %45 = getelementptr inbounds nuw i32, ptr addrspace(1) %0, i64 %44
  store i32 %41, ptr addrspace(1) %45, align 4, !tbaa !4
  ret void
}

; Function Attrs: alwaysinline nofree norecurse nosync nounwind memory(argmem: write)
define protected void @__clang_ocl_kern_imp_mandelbrot(ptr addrspace(1) noundef writeonly align 4 captures(none) %0, i32 noundef %1, i32 noundef %2) local_unnamed_addr #1 !kernel_arg_addr_space !8 !kernel_arg_access_qual !9 !kernel_arg_type !10 !kernel_arg_base_type !10 !kernel_arg_type_qual !11 !reqd_work_group_size !12 {
  %4 = tail call i32 @llvm.amdgcn.workgroup.id.x()
  %5 = shl i32 %4, 3
  %6 = tail call i32 @llvm.amdgcn.workitem.id.x()
  %7 = add i32 %5, %6
  %8 = tail call i32 @llvm.amdgcn.workgroup.id.y()
  %9 = shl i32 %8, 3
  %10 = tail call i32 @llvm.amdgcn.workitem.id.y()
  %11 = add i32 %9, %10
  %12 = uitofp i32 %7 to float
  %13 = insertelement <2 x float> poison, float %12, i64 0
  %14 = uitofp i32 %11 to float
  %15 = insertelement <2 x float> %13, float %14, i64 1
  %16 = uitofp i32 %1 to float
  %17 = fdiv float 3.000000e+00, %16, !fpmath !13
  %18 = insertelement <2 x float> poison, float %17, i64 0
  %19 = shufflevector <2 x float> %18, <2 x float> poison, <2 x i32> zeroinitializer
  %20 = tail call <2 x float> @llvm.fmuladd.v2f32(<2 x float> %15, <2 x float> %19, <2 x float> <float -2.000000e+00, float -1.500000e+00>)
  %21 = icmp eq i32 %2, 0
  br i1 %21, label %40, label %22

22:                                               ; preds = %3, %30
  %23 = phi i32 [ %38, %30 ], [ 0, %3 ]
  %24 = phi <2 x float> [ %37, %30 ], [ zeroinitializer, %3 ]
  %25 = extractelement <2 x float> %24, i64 0
  %26 = extractelement <2 x float> %24, i64 1
  %27 = fmul float %26, %26
  %28 = tail call float @llvm.fmuladd.f32(float %25, float %25, float %27)
  %29 = fcmp olt float %28, 4.000000e+00
  br i1 %29, label %30, label %40

30:                                               ; preds = %22
  %31 = fneg float %27
  %32 = tail call float @llvm.fmuladd.f32(float %25, float %25, float %31)
  %33 = insertelement <2 x float> poison, float %32, i64 0
  %34 = fmul float %25, 2.000000e+00
  %35 = fmul float %26, %34
  %36 = insertelement <2 x float> %33, float %35, i64 1
  %37 = fadd <2 x float> %20, %36
  %38 = add nuw i32 %23, 1
  %39 = icmp eq i32 %38, %2
  br i1 %39, label %40, label %22

40:                                               ; preds = %22, %30, %3
  %41 = phi i32 [ 0, %3 ], [ %23, %22 ], [ %2, %30 ]
  %42 = mul i32 %1, %11
  %43 = add i32 %42, %7
  %44 = zext i32 %43 to i64
  %45 = getelementptr inbounds nuw i32, ptr addrspace(1) %0, i64 %44
  store i32 %41, ptr addrspace(1) %45, align 4, !tbaa !4
  ret void
}

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef i32 @llvm.amdgcn.workgroup.id.x() #2

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x() #2

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef i32 @llvm.amdgcn.workgroup.id.y() #2

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.y() #2

; Function Attrs: mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare <2 x float> @llvm.fmuladd.v2f32(<2 x float>, <2 x float>, <2 x float>) #3

; Function Attrs: mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare float @llvm.fmuladd.f32(float, float, float) #3

attributes #0 = { nofree norecurse nosync nounwind memory(argmem: write) "amdgpu-flat-work-group-size"="64,64" "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-no-completion-action" "amdgpu-no-default-queue" "amdgpu-no-dispatch-id" "amdgpu-no-dispatch-ptr" "amdgpu-no-flat-scratch-init" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-implicitarg-ptr" "amdgpu-no-lds-kernel-id" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-queue-ptr" "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-z" "amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-z" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "uniform-work-group-size"="true" }
attributes #1 = { alwaysinline nofree norecurse nosync nounwind memory(argmem: write) "amdgpu-flat-work-group-size"="64,64" "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-no-completion-action" "amdgpu-no-default-queue" "amdgpu-no-dispatch-id" "amdgpu-no-dispatch-ptr" "amdgpu-no-flat-scratch-init" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-implicitarg-ptr" "amdgpu-no-lds-kernel-id" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-queue-ptr" "amdgpu-no-workgroup-id-z" "amdgpu-no-workitem-id-z" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "uniform-work-group-size"="false" }
attributes #2 = { mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none) }
attributes #3 = { mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none) }

!llvm.module.flags = !{!0, !1, !2}
!opencl.ocl.version = !{!3}
!llvm.errno.tbaa = !{!4}

!0 = !{i32 1, !"amdhsa_code_object_version", i32 600}
!1 = !{i32 1, !"wchar_size", i32 4}
!2 = !{i32 8, !"PIC Level", i32 2}
!3 = !{i32 1, i32 2}
!4 = !{!5, !5, i64 0}
!5 = !{!"int", !6, i64 0}
!6 = !{!"omnipotent char", !7, i64 0}
!7 = !{!"Simple C/C++ TBAA"}
!8 = !{i32 1, i32 0, i32 0}
!9 = !{!"none", !"none", !"none"}
!10 = !{!"uint*", !"uint", !"uint"}
!11 = !{!"", !"", !""}
!12 = !{i32 8, i32 8, i32 1}
!13 = !{float 2.500000e+00}
