; ModuleID = 'softmax.cl'
source_filename = "softmax.cl"
target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

@softmax.partial = internal unnamed_addr addrspace(3) global [64 x float] undef, align 4

; Function Attrs: convergent nofree norecurse nounwind
define protected amdgpu_kernel void @softmax(ptr addrspace(1) noalias noundef readonly align 4 captures(none) %0, ptr addrspace(1) noalias noundef writeonly align 4 captures(none) %1, i32 noundef %2) local_unnamed_addr #0 !kernel_arg_addr_space !8 !kernel_arg_access_qual !9 !kernel_arg_type !10 !kernel_arg_base_type !10 !kernel_arg_type_qual !11 !reqd_work_group_size !12 {
  tail call void @llvm.experimental.noalias.scope.decl(metadata !13)
  tail call void @llvm.experimental.noalias.scope.decl(metadata !16)
  %4 = tail call i32 @llvm.amdgcn.workgroup.id.x()
  %5 = mul i32 %2, %4
  %6 = zext i32 %5 to i64
  %7 = getelementptr inbounds nuw float, ptr addrspace(1) %0, i64 %6
  %8 = getelementptr inbounds nuw float, ptr addrspace(1) %1, i64 %6
  %9 = tail call i32 @llvm.amdgcn.workitem.id.x()
  %10 = icmp ult i32 %9, %2
  br i1 %10, label %57, label %11

11:                                               ; preds = %57, %3
  %12 = phi float [ 0xFFF0000000000000, %3 ], [ %63, %57 ]
  %13 = getelementptr inbounds nuw float, ptr addrspace(3) @softmax.partial, i32 %9
  store float %12, ptr addrspace(3) %13, align 4, !tbaa !18, !noalias !20
  fence syncscope("workgroup") release, !noalias !20
  tail call void @llvm.amdgcn.s.barrier(), !noalias !20
  fence syncscope("workgroup") acquire, !noalias !20
  %14 = icmp samesign ult i32 %9, 32
  br i1 %14, label %15, label %20

15:                                               ; preds = %11
  %16 = getelementptr inbounds nuw i8, ptr addrspace(3) %13, i32 128
  %17 = load float, ptr addrspace(3) %13, align 4, !tbaa !18, !noalias !20
  %18 = load float, ptr addrspace(3) %16, align 4, !tbaa !18, !noalias !20
  %19 = tail call float @llvm.maxnum.f32(float %17, float %18)
  store float %19, ptr addrspace(3) %13, align 4, !tbaa !18, !noalias !20
  br label %20

20:                                               ; preds = %15, %11
  fence syncscope("workgroup") release, !noalias !20
  tail call void @llvm.amdgcn.s.barrier(), !noalias !20
  fence syncscope("workgroup") acquire, !noalias !20
  %21 = icmp samesign ult i32 %9, 16
  br i1 %21, label %22, label %27

22:                                               ; preds = %20
  %23 = getelementptr inbounds nuw i8, ptr addrspace(3) %13, i32 64
  %24 = load float, ptr addrspace(3) %13, align 4, !tbaa !18, !noalias !20
  %25 = load float, ptr addrspace(3) %23, align 4, !tbaa !18, !noalias !20
  %26 = tail call float @llvm.maxnum.f32(float %24, float %25)
  store float %26, ptr addrspace(3) %13, align 4, !tbaa !18, !noalias !20
  br label %27

27:                                               ; preds = %22, %20
  fence syncscope("workgroup") release, !noalias !20
  tail call void @llvm.amdgcn.s.barrier(), !noalias !20
  fence syncscope("workgroup") acquire, !noalias !20
  %28 = icmp samesign ult i32 %9, 8
  br i1 %28, label %29, label %34

29:                                               ; preds = %27
  %30 = getelementptr inbounds nuw i8, ptr addrspace(3) %13, i32 32
  %31 = load float, ptr addrspace(3) %13, align 4, !tbaa !18, !noalias !20
  %32 = load float, ptr addrspace(3) %30, align 4, !tbaa !18, !noalias !20
  %33 = tail call float @llvm.maxnum.f32(float %31, float %32)
  store float %33, ptr addrspace(3) %13, align 4, !tbaa !18, !noalias !20
  br label %34

34:                                               ; preds = %29, %27
  fence syncscope("workgroup") release, !noalias !20
  tail call void @llvm.amdgcn.s.barrier(), !noalias !20
  fence syncscope("workgroup") acquire, !noalias !20
  %35 = icmp samesign ult i32 %9, 4
  br i1 %35, label %36, label %41

36:                                               ; preds = %34
  %37 = getelementptr inbounds nuw i8, ptr addrspace(3) %13, i32 16
  %38 = load float, ptr addrspace(3) %13, align 4, !tbaa !18, !noalias !20
  %39 = load float, ptr addrspace(3) %37, align 4, !tbaa !18, !noalias !20
  %40 = tail call float @llvm.maxnum.f32(float %38, float %39)
  store float %40, ptr addrspace(3) %13, align 4, !tbaa !18, !noalias !20
  br label %41

41:                                               ; preds = %36, %34
  fence syncscope("workgroup") release, !noalias !20
  tail call void @llvm.amdgcn.s.barrier(), !noalias !20
  fence syncscope("workgroup") acquire, !noalias !20
  %42 = icmp samesign ult i32 %9, 2
  br i1 %42, label %43, label %48

43:                                               ; preds = %41
  %44 = getelementptr inbounds nuw i8, ptr addrspace(3) %13, i32 8
  %45 = load float, ptr addrspace(3) %13, align 4, !tbaa !18, !noalias !20
  %46 = load float, ptr addrspace(3) %44, align 4, !tbaa !18, !noalias !20
  %47 = tail call float @llvm.maxnum.f32(float %45, float %46)
  store float %47, ptr addrspace(3) %13, align 4, !tbaa !18, !noalias !20
  br label %48

48:                                               ; preds = %43, %41
  fence syncscope("workgroup") release, !noalias !20
  tail call void @llvm.amdgcn.s.barrier(), !noalias !20
  fence syncscope("workgroup") acquire, !noalias !20
  %49 = icmp eq i32 %9, 0
  br i1 %49, label %50, label %55

50:                                               ; preds = %48
  %51 = getelementptr inbounds nuw i8, ptr addrspace(3) %13, i32 4
  %52 = load float, ptr addrspace(3) %13, align 4, !tbaa !18, !noalias !20
  %53 = load float, ptr addrspace(3) %51, align 4, !tbaa !18, !noalias !20
  %54 = tail call float @llvm.maxnum.f32(float %52, float %53)
  store float %54, ptr addrspace(3) %13, align 4, !tbaa !18, !noalias !20
  br label %55

55:                                               ; preds = %48, %50
  fence syncscope("workgroup") release, !noalias !20
  tail call void @llvm.amdgcn.s.barrier(), !noalias !20
  fence syncscope("workgroup") acquire, !noalias !20
  %56 = load float, ptr addrspace(3) @softmax.partial, align 4, !tbaa !18, !noalias !20
  fence syncscope("workgroup") release, !noalias !20
  tail call void @llvm.amdgcn.s.barrier(), !noalias !20
  fence syncscope("workgroup") acquire, !noalias !20
  br i1 %10, label %105, label %66

57:                                               ; preds = %3, %57
  %58 = phi i32 [ %64, %57 ], [ %9, %3 ]
  %59 = phi float [ %63, %57 ], [ 0xFFF0000000000000, %3 ]
  %60 = zext i32 %58 to i64
  %61 = getelementptr inbounds nuw float, ptr addrspace(1) %7, i64 %60
  %62 = load float, ptr addrspace(1) %61, align 4, !tbaa !18, !alias.scope !13, !noalias !16, !amdgpu.noclobber !21
  %63 = tail call float @llvm.maxnum.f32(float %59, float %62)
  %64 = add i32 %58, 64
  %65 = icmp ult i32 %64, %2
  br i1 %65, label %57, label %11

66:                                               ; preds = %105, %55
  %67 = phi float [ 0.000000e+00, %55 ], [ %113, %105 ]
  store float %67, ptr addrspace(3) %13, align 4, !tbaa !18, !noalias !20
  fence syncscope("workgroup") release, !noalias !20
  tail call void @llvm.amdgcn.s.barrier(), !noalias !20
  fence syncscope("workgroup") acquire, !noalias !20
  br i1 %14, label %68, label %73

68:                                               ; preds = %66
  %69 = getelementptr inbounds nuw i8, ptr addrspace(3) %13, i32 128
  %70 = load float, ptr addrspace(3) %13, align 4, !tbaa !18, !noalias !20
  %71 = load float, ptr addrspace(3) %69, align 4, !tbaa !18, !noalias !20
  %72 = fadd float %70, %71
  store float %72, ptr addrspace(3) %13, align 4, !tbaa !18, !noalias !20
  br label %73

73:                                               ; preds = %68, %66
  fence syncscope("workgroup") release, !noalias !20
  tail call void @llvm.amdgcn.s.barrier(), !noalias !20
  fence syncscope("workgroup") acquire, !noalias !20
  br i1 %21, label %74, label %79

74:                                               ; preds = %73
  %75 = getelementptr inbounds nuw i8, ptr addrspace(3) %13, i32 64
  %76 = load float, ptr addrspace(3) %13, align 4, !tbaa !18, !noalias !20
  %77 = load float, ptr addrspace(3) %75, align 4, !tbaa !18, !noalias !20
  %78 = fadd float %76, %77
  store float %78, ptr addrspace(3) %13, align 4, !tbaa !18, !noalias !20
  br label %79

79:                                               ; preds = %74, %73
  fence syncscope("workgroup") release, !noalias !20
  tail call void @llvm.amdgcn.s.barrier(), !noalias !20
  fence syncscope("workgroup") acquire, !noalias !20
  br i1 %28, label %80, label %85

80:                                               ; preds = %79
  %81 = getelementptr inbounds nuw i8, ptr addrspace(3) %13, i32 32
  %82 = load float, ptr addrspace(3) %13, align 4, !tbaa !18, !noalias !20
  %83 = load float, ptr addrspace(3) %81, align 4, !tbaa !18, !noalias !20
  %84 = fadd float %82, %83
  store float %84, ptr addrspace(3) %13, align 4, !tbaa !18, !noalias !20
  br label %85

85:                                               ; preds = %80, %79
  fence syncscope("workgroup") release, !noalias !20
  tail call void @llvm.amdgcn.s.barrier(), !noalias !20
  fence syncscope("workgroup") acquire, !noalias !20
  br i1 %35, label %86, label %91

86:                                               ; preds = %85
  %87 = getelementptr inbounds nuw i8, ptr addrspace(3) %13, i32 16
  %88 = load float, ptr addrspace(3) %13, align 4, !tbaa !18, !noalias !20
  %89 = load float, ptr addrspace(3) %87, align 4, !tbaa !18, !noalias !20
  %90 = fadd float %88, %89
  store float %90, ptr addrspace(3) %13, align 4, !tbaa !18, !noalias !20
  br label %91

91:                                               ; preds = %86, %85
  fence syncscope("workgroup") release, !noalias !20
  tail call void @llvm.amdgcn.s.barrier(), !noalias !20
  fence syncscope("workgroup") acquire, !noalias !20
  br i1 %42, label %92, label %97

92:                                               ; preds = %91
  %93 = getelementptr inbounds nuw i8, ptr addrspace(3) %13, i32 8
  %94 = load float, ptr addrspace(3) %13, align 4, !tbaa !18, !noalias !20
  %95 = load float, ptr addrspace(3) %93, align 4, !tbaa !18, !noalias !20
  %96 = fadd float %94, %95
  store float %96, ptr addrspace(3) %13, align 4, !tbaa !18, !noalias !20
  br label %97

97:                                               ; preds = %92, %91
  fence syncscope("workgroup") release, !noalias !20
  tail call void @llvm.amdgcn.s.barrier(), !noalias !20
  fence syncscope("workgroup") acquire, !noalias !20
  br i1 %49, label %98, label %103

98:                                               ; preds = %97
  %99 = load <2 x float>, ptr addrspace(3) %13, align 4, !tbaa !18, !noalias !20
  %100 = extractelement <2 x float> %99, i64 0
  %101 = extractelement <2 x float> %99, i64 1
  %102 = fadd float %100, %101
  store float %102, ptr addrspace(3) %13, align 4, !tbaa !18, !noalias !20
  br label %103

103:                                              ; preds = %97, %98
  fence syncscope("workgroup") release, !noalias !20
  tail call void @llvm.amdgcn.s.barrier(), !noalias !20
  fence syncscope("workgroup") acquire, !noalias !20
  %104 = load float, ptr addrspace(3) @softmax.partial, align 4, !tbaa !18, !noalias !20
  fence syncscope("workgroup") release, !noalias !20
  tail call void @llvm.amdgcn.s.barrier(), !noalias !20
  fence syncscope("workgroup") acquire, !noalias !20
  br i1 %10, label %116, label %127

105:                                              ; preds = %55, %105
  %106 = phi i32 [ %114, %105 ], [ %9, %55 ]
  %107 = phi float [ %113, %105 ], [ 0.000000e+00, %55 ]
  %108 = zext i32 %106 to i64
  %109 = getelementptr inbounds nuw float, ptr addrspace(1) %7, i64 %108
  %110 = load float, ptr addrspace(1) %109, align 4, !tbaa !18, !alias.scope !13, !noalias !16, !amdgpu.noclobber !21
  %111 = fsub float %110, %56
  %112 = tail call float @llvm.exp.f32(float %111)
  %113 = fadd float %107, %112
  %114 = add i32 %106, 64
  %115 = icmp ult i32 %114, %2
  br i1 %115, label %105, label %66

116:                                              ; preds = %103, %116
  %117 = phi i32 [ %125, %116 ], [ %9, %103 ]
  %118 = zext i32 %117 to i64
  %119 = getelementptr inbounds nuw float, ptr addrspace(1) %7, i64 %118
  %120 = load float, ptr addrspace(1) %119, align 4, !tbaa !18, !alias.scope !13, !noalias !16, !amdgpu.noclobber !21
  %121 = fsub float %120, %56
  %122 = tail call float @llvm.exp.f32(float %121)
  %123 = fdiv float %122, %104, !fpmath !22
  %124 = getelementptr inbounds nuw float, ptr addrspace(1) %8, i64 %118
  store float %123, ptr addrspace(1) %124, align 4, !tbaa !18, !alias.scope !16, !noalias !13
  %125 = add i32 %117, 64
  %126 = icmp ult i32 %125, %2
  br i1 %126, label %116, label %127

127:                                              ; preds = %116, %103
  ret void
}

; Function Attrs: alwaysinline convergent nofree norecurse nounwind
define protected void @__clang_ocl_kern_imp_softmax(ptr addrspace(1) noalias noundef readonly align 4 captures(none) %0, ptr addrspace(1) noalias noundef writeonly align 4 captures(none) %1, i32 noundef %2) local_unnamed_addr #1 !kernel_arg_addr_space !8 !kernel_arg_access_qual !9 !kernel_arg_type !10 !kernel_arg_base_type !10 !kernel_arg_type_qual !11 !reqd_work_group_size !12 {
  %4 = tail call i32 @llvm.amdgcn.workgroup.id.x()
  %5 = mul i32 %2, %4
  %6 = zext i32 %5 to i64
  %7 = getelementptr inbounds nuw float, ptr addrspace(1) %0, i64 %6
  %8 = getelementptr inbounds nuw float, ptr addrspace(1) %1, i64 %6
  %9 = tail call i32 @llvm.amdgcn.workitem.id.x()
  %10 = icmp ult i32 %9, %2
  br i1 %10, label %57, label %11

11:                                               ; preds = %57, %3
  %12 = phi float [ 0xFFF0000000000000, %3 ], [ %63, %57 ]
  %13 = getelementptr inbounds nuw float, ptr addrspace(3) @softmax.partial, i32 %9
  store float %12, ptr addrspace(3) %13, align 4, !tbaa !18
  fence syncscope("workgroup") release
  tail call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %14 = icmp samesign ult i32 %9, 32
  br i1 %14, label %15, label %20

15:                                               ; preds = %11
  %16 = getelementptr inbounds nuw i8, ptr addrspace(3) %13, i32 128
  %17 = load float, ptr addrspace(3) %13, align 4, !tbaa !18
  %18 = load float, ptr addrspace(3) %16, align 4, !tbaa !18
  %19 = tail call float @llvm.maxnum.f32(float %17, float %18)
  store float %19, ptr addrspace(3) %13, align 4, !tbaa !18
  br label %20

20:                                               ; preds = %15, %11
  fence syncscope("workgroup") release
  tail call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %21 = icmp samesign ult i32 %9, 16
  br i1 %21, label %22, label %27

22:                                               ; preds = %20
  %23 = getelementptr inbounds nuw i8, ptr addrspace(3) %13, i32 64
  %24 = load float, ptr addrspace(3) %13, align 4, !tbaa !18
  %25 = load float, ptr addrspace(3) %23, align 4, !tbaa !18
  %26 = tail call float @llvm.maxnum.f32(float %24, float %25)
  store float %26, ptr addrspace(3) %13, align 4, !tbaa !18
  br label %27

27:                                               ; preds = %22, %20
  fence syncscope("workgroup") release
  tail call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %28 = icmp samesign ult i32 %9, 8
  br i1 %28, label %29, label %34

29:                                               ; preds = %27
  %30 = getelementptr inbounds nuw i8, ptr addrspace(3) %13, i32 32
  %31 = load float, ptr addrspace(3) %13, align 4, !tbaa !18
  %32 = load float, ptr addrspace(3) %30, align 4, !tbaa !18
  %33 = tail call float @llvm.maxnum.f32(float %31, float %32)
  store float %33, ptr addrspace(3) %13, align 4, !tbaa !18
  br label %34

34:                                               ; preds = %29, %27
  fence syncscope("workgroup") release
  tail call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %35 = icmp samesign ult i32 %9, 4
  br i1 %35, label %36, label %41

36:                                               ; preds = %34
  %37 = getelementptr inbounds nuw i8, ptr addrspace(3) %13, i32 16
  %38 = load float, ptr addrspace(3) %13, align 4, !tbaa !18
  %39 = load float, ptr addrspace(3) %37, align 4, !tbaa !18
  %40 = tail call float @llvm.maxnum.f32(float %38, float %39)
  store float %40, ptr addrspace(3) %13, align 4, !tbaa !18
  br label %41

41:                                               ; preds = %36, %34
  fence syncscope("workgroup") release
  tail call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %42 = icmp samesign ult i32 %9, 2
  br i1 %42, label %43, label %48

43:                                               ; preds = %41
  %44 = getelementptr inbounds nuw i8, ptr addrspace(3) %13, i32 8
  %45 = load float, ptr addrspace(3) %13, align 4, !tbaa !18
  %46 = load float, ptr addrspace(3) %44, align 4, !tbaa !18
  %47 = tail call float @llvm.maxnum.f32(float %45, float %46)
  store float %47, ptr addrspace(3) %13, align 4, !tbaa !18
  br label %48

48:                                               ; preds = %43, %41
  fence syncscope("workgroup") release
  tail call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %49 = icmp eq i32 %9, 0
  br i1 %49, label %50, label %55

50:                                               ; preds = %48
  %51 = getelementptr inbounds nuw i8, ptr addrspace(3) %13, i32 4
  %52 = load float, ptr addrspace(3) %13, align 4, !tbaa !18
  %53 = load float, ptr addrspace(3) %51, align 4, !tbaa !18
  %54 = tail call float @llvm.maxnum.f32(float %52, float %53)
  store float %54, ptr addrspace(3) %13, align 4, !tbaa !18
  br label %55

55:                                               ; preds = %48, %50
  fence syncscope("workgroup") release
  tail call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %56 = load float, ptr addrspace(3) @softmax.partial, align 4, !tbaa !18
  fence syncscope("workgroup") release
  tail call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  br i1 %10, label %105, label %66

57:                                               ; preds = %3, %57
  %58 = phi i32 [ %64, %57 ], [ %9, %3 ]
  %59 = phi float [ %63, %57 ], [ 0xFFF0000000000000, %3 ]
  %60 = zext i32 %58 to i64
  %61 = getelementptr inbounds nuw float, ptr addrspace(1) %7, i64 %60
  %62 = load float, ptr addrspace(1) %61, align 4, !tbaa !18
  %63 = tail call float @llvm.maxnum.f32(float %59, float %62)
  %64 = add i32 %58, 64
  %65 = icmp ult i32 %64, %2
  br i1 %65, label %57, label %11

66:                                               ; preds = %105, %55
  %67 = phi float [ 0.000000e+00, %55 ], [ %113, %105 ]
  store float %67, ptr addrspace(3) %13, align 4, !tbaa !18
  fence syncscope("workgroup") release
  tail call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  br i1 %14, label %68, label %73

68:                                               ; preds = %66
  %69 = getelementptr inbounds nuw i8, ptr addrspace(3) %13, i32 128
  %70 = load float, ptr addrspace(3) %13, align 4, !tbaa !18
  %71 = load float, ptr addrspace(3) %69, align 4, !tbaa !18
  %72 = fadd float %70, %71
  store float %72, ptr addrspace(3) %13, align 4, !tbaa !18
  br label %73

73:                                               ; preds = %68, %66
  fence syncscope("workgroup") release
  tail call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  br i1 %21, label %74, label %79

74:                                               ; preds = %73
  %75 = getelementptr inbounds nuw i8, ptr addrspace(3) %13, i32 64
  %76 = load float, ptr addrspace(3) %13, align 4, !tbaa !18
  %77 = load float, ptr addrspace(3) %75, align 4, !tbaa !18
  %78 = fadd float %76, %77
  store float %78, ptr addrspace(3) %13, align 4, !tbaa !18
  br label %79

79:                                               ; preds = %74, %73
  fence syncscope("workgroup") release
  tail call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  br i1 %28, label %80, label %85

80:                                               ; preds = %79
  %81 = getelementptr inbounds nuw i8, ptr addrspace(3) %13, i32 32
  %82 = load float, ptr addrspace(3) %13, align 4, !tbaa !18
  %83 = load float, ptr addrspace(3) %81, align 4, !tbaa !18
  %84 = fadd float %82, %83
  store float %84, ptr addrspace(3) %13, align 4, !tbaa !18
  br label %85

85:                                               ; preds = %80, %79
  fence syncscope("workgroup") release
  tail call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  br i1 %35, label %86, label %91

86:                                               ; preds = %85
  %87 = getelementptr inbounds nuw i8, ptr addrspace(3) %13, i32 16
  %88 = load float, ptr addrspace(3) %13, align 4, !tbaa !18
  %89 = load float, ptr addrspace(3) %87, align 4, !tbaa !18
  %90 = fadd float %88, %89
  store float %90, ptr addrspace(3) %13, align 4, !tbaa !18
  br label %91

91:                                               ; preds = %86, %85
  fence syncscope("workgroup") release
  tail call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  br i1 %42, label %92, label %97

92:                                               ; preds = %91
  %93 = getelementptr inbounds nuw i8, ptr addrspace(3) %13, i32 8
  %94 = load float, ptr addrspace(3) %13, align 4, !tbaa !18
  %95 = load float, ptr addrspace(3) %93, align 4, !tbaa !18
  %96 = fadd float %94, %95
  store float %96, ptr addrspace(3) %13, align 4, !tbaa !18
  br label %97

97:                                               ; preds = %92, %91
  fence syncscope("workgroup") release
  tail call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  br i1 %49, label %98, label %103

98:                                               ; preds = %97
  %99 = load <2 x float>, ptr addrspace(3) %13, align 4, !tbaa !18
  %100 = extractelement <2 x float> %99, i64 0
  %101 = extractelement <2 x float> %99, i64 1
  %102 = fadd float %100, %101
  store float %102, ptr addrspace(3) %13, align 4, !tbaa !18
  br label %103

103:                                              ; preds = %97, %98
  fence syncscope("workgroup") release
  tail call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %104 = load float, ptr addrspace(3) @softmax.partial, align 4, !tbaa !18
  fence syncscope("workgroup") release
  tail call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  br i1 %10, label %117, label %116

105:                                              ; preds = %55, %105
  %106 = phi i32 [ %114, %105 ], [ %9, %55 ]
  %107 = phi float [ %113, %105 ], [ 0.000000e+00, %55 ]
  %108 = zext i32 %106 to i64
  %109 = getelementptr inbounds nuw float, ptr addrspace(1) %7, i64 %108
  %110 = load float, ptr addrspace(1) %109, align 4, !tbaa !18
  %111 = fsub float %110, %56
  %112 = tail call float @llvm.exp.f32(float %111)
  %113 = fadd float %107, %112
  %114 = add i32 %106, 64
  %115 = icmp ult i32 %114, %2
  br i1 %115, label %105, label %66

116:                                              ; preds = %117, %103
  ret void

117:                                              ; preds = %103, %117
  %118 = phi i32 [ %126, %117 ], [ %9, %103 ]
  %119 = zext i32 %118 to i64
  %120 = getelementptr inbounds nuw float, ptr addrspace(1) %7, i64 %119
  %121 = load float, ptr addrspace(1) %120, align 4, !tbaa !18
  %122 = fsub float %121, %56
  %123 = tail call float @llvm.exp.f32(float %122)
  %124 = fdiv float %123, %104, !fpmath !22
  %125 = getelementptr inbounds nuw float, ptr addrspace(1) %8, i64 %119
  store float %124, ptr addrspace(1) %125, align 4, !tbaa !18
  %126 = add i32 %118, 64
  %127 = icmp ult i32 %126, %2
  br i1 %127, label %117, label %116
}

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef i32 @llvm.amdgcn.workgroup.id.x() #2

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x() #2

; Function Attrs: mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare float @llvm.maxnum.f32(float, float) #3

; Function Attrs: mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare float @llvm.exp.f32(float) #3

; Function Attrs: convergent mustprogress nocallback nofree nounwind willreturn
declare void @llvm.amdgcn.s.barrier() #4

; Function Attrs: nocallback nofree nosync nounwind willreturn memory(inaccessiblemem: readwrite)
declare void @llvm.experimental.noalias.scope.decl(metadata) #5

attributes #0 = { convergent nofree norecurse nounwind "amdgpu-flat-work-group-size"="64,64" "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-no-completion-action" "amdgpu-no-default-queue" "amdgpu-no-dispatch-id" "amdgpu-no-dispatch-ptr" "amdgpu-no-flat-scratch-init" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-implicitarg-ptr" "amdgpu-no-lds-kernel-id" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-queue-ptr" "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-y" "amdgpu-no-workgroup-id-z" "amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "uniform-work-group-size"="true" }
attributes #1 = { alwaysinline convergent nofree norecurse nounwind "amdgpu-flat-work-group-size"="64,64" "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-no-completion-action" "amdgpu-no-default-queue" "amdgpu-no-dispatch-id" "amdgpu-no-dispatch-ptr" "amdgpu-no-flat-scratch-init" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-lds-kernel-id" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-queue-ptr" "amdgpu-no-workgroup-id-y" "amdgpu-no-workgroup-id-z" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "uniform-work-group-size"="false" }
attributes #2 = { mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none) }
attributes #3 = { mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none) }
attributes #4 = { convergent mustprogress nocallback nofree nounwind willreturn }
attributes #5 = { nocallback nofree nosync nounwind willreturn memory(inaccessiblemem: readwrite) }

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
!8 = !{i32 1, i32 1, i32 0}
!9 = !{!"none", !"none", !"none"}
!10 = !{!"float*", !"float*", !"uint"}
!11 = !{!"restrict const", !"restrict", !""}
!12 = !{i32 64, i32 1, i32 1}
!13 = !{!14}
!14 = distinct !{!14, !15, !"__clang_ocl_kern_imp_softmax: argument 0"}
!15 = distinct !{!15, !"__clang_ocl_kern_imp_softmax"}
!16 = !{!17}
!17 = distinct !{!17, !15, !"__clang_ocl_kern_imp_softmax: argument 1"}
!18 = !{!19, !19, i64 0}
!19 = !{!"float", !6, i64 0}
!20 = !{!14, !17}
!21 = !{}
!22 = !{float 2.500000e+00}
