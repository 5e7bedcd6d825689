; ModuleID = 'matmul.cl'
source_filename = "matmul.cl"
target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

@matmul.tile_a = internal unnamed_addr addrspace(3) global [8 x [32 x float]] undef, align 4
@matmul.tile_b = internal unnamed_addr addrspace(3) global [8 x [32 x float]] undef, align 4

; Function Attrs: convergent nofree norecurse nounwind
define protected amdgpu_kernel void @matmul(ptr addrspace(1) noalias noundef readonly align 4 captures(none) %0, ptr addrspace(1) noalias noundef readonly align 4 captures(none) %1, ptr addrspace(1) noalias noundef writeonly align 4 captures(none) %2, i32 noundef %3) local_unnamed_addr #0 !kernel_arg_addr_space !8 !kernel_arg_access_qual !9 !kernel_arg_type !10 !kernel_arg_base_type !10 !kernel_arg_type_qual !11 !reqd_work_group_size !12 {
  tail call void @llvm.experimental.noalias.scope.decl(metadata !13)
  tail call void @llvm.experimental.noalias.scope.decl(metadata !16)
  tail call void @llvm.experimental.noalias.scope.decl(metadata !18)
  %5 = tail call i32 @llvm.amdgcn.workitem.id.x()
  %6 = tail call i32 @llvm.amdgcn.workitem.id.y()
  %7 = tail call i32 @llvm.amdgcn.workgroup.id.y()
  %8 = shl i32 %7, 5
  %9 = tail call i32 @llvm.amdgcn.workgroup.id.x()
  %10 = shl i32 %9, 5
  %11 = icmp sgt i32 %3, 0
  %12 = shl nuw nsw i32 %6, 2
  %13 = add nsw i32 %8, %12
  br i1 %11, label %24, label %14

14:                                               ; preds = %4
  %15 = shl nuw nsw i32 %5, 2
  %16 = add i32 %15, %10
  %17 = mul nsw i32 %13, %3
  %18 = or disjoint i32 %13, 1
  %19 = mul nsw i32 %18, %3
  %20 = or disjoint i32 %13, 2
  %21 = mul nsw i32 %20, %3
  %22 = or disjoint i32 %13, 3
  %23 = mul nsw i32 %22, %3
  br label %357

24:                                               ; preds = %4
  %25 = getelementptr inbounds nuw [32 x float], ptr addrspace(3) @matmul.tile_a, i32 %5
  %26 = getelementptr inbounds nuw float, ptr addrspace(3) %25, i32 %12
  %27 = shl nuw nsw i32 %5, 2
  %28 = add i32 %27, %10
  %29 = getelementptr inbounds nuw [32 x float], ptr addrspace(3) @matmul.tile_b, i32 %6
  %30 = getelementptr inbounds nuw float, ptr addrspace(3) %29, i32 %27
  %31 = shl nuw nsw i32 %6, 4
  %32 = getelementptr inbounds nuw i8, ptr addrspace(3) @matmul.tile_a, i32 %31
  %33 = shl nuw nsw i32 %5, 4
  %34 = getelementptr inbounds nuw i8, ptr addrspace(3) @matmul.tile_b, i32 %33
  %35 = mul nsw i32 %13, %3
  %36 = or disjoint i32 %13, 1
  %37 = mul nsw i32 %36, %3
  %38 = getelementptr inbounds nuw i8, ptr addrspace(3) %26, i32 4
  %39 = getelementptr inbounds nuw i8, ptr addrspace(3) %30, i32 4
  %40 = or disjoint i32 %13, 2
  %41 = mul nsw i32 %40, %3
  %42 = getelementptr inbounds nuw i8, ptr addrspace(3) %26, i32 8
  %43 = getelementptr inbounds nuw i8, ptr addrspace(3) %30, i32 8
  %44 = or disjoint i32 %13, 3
  %45 = mul nsw i32 %44, %3
  %46 = getelementptr inbounds nuw i8, ptr addrspace(3) %26, i32 12
  %47 = getelementptr inbounds nuw i8, ptr addrspace(3) %30, i32 12
  %48 = getelementptr inbounds nuw i8, ptr addrspace(3) %34, i32 4
  %49 = getelementptr inbounds nuw i8, ptr addrspace(3) %34, i32 8
  %50 = getelementptr inbounds nuw i8, ptr addrspace(3) %34, i32 12
  %51 = getelementptr inbounds nuw i8, ptr addrspace(3) %32, i32 4
  %52 = getelementptr inbounds nuw i8, ptr addrspace(3) %32, i32 8
  %53 = getelementptr inbounds nuw i8, ptr addrspace(3) %32, i32 12
  %54 = getelementptr inbounds nuw i8, ptr addrspace(3) %32, i32 128
  %55 = getelementptr inbounds nuw i8, ptr addrspace(3) %34, i32 128
  %56 = getelementptr inbounds nuw i8, ptr addrspace(3) %34, i32 132
  %57 = getelementptr inbounds nuw i8, ptr addrspace(3) %34, i32 136
  %58 = getelementptr inbounds nuw i8, ptr addrspace(3) %34, i32 140
  %59 = getelementptr inbounds nuw i8, ptr addrspace(3) %32, i32 132
  %60 = getelementptr inbounds nuw i8, ptr addrspace(3) %32, i32 136
  %61 = getelementptr inbounds nuw i8, ptr addrspace(3) %32, i32 140
  %62 = getelementptr inbounds nuw i8, ptr addrspace(3) %32, i32 256
  %63 = getelementptr inbounds nuw i8, ptr addrspace(3) %34, i32 256
  %64 = getelementptr inbounds nuw i8, ptr addrspace(3) %34, i32 260
  %65 = getelementptr inbounds nuw i8, ptr addrspace(3) %34, i32 264
  %66 = getelementptr inbounds nuw i8, ptr addrspace(3) %34, i32 268
  %67 = getelementptr inbounds nuw i8, ptr addrspace(3) %32, i32 260
  %68 = getelementptr inbounds nuw i8, ptr addrspace(3) %32, i32 264
  %69 = getelementptr inbounds nuw i8, ptr addrspace(3) %32, i32 268
  %70 = getelementptr inbounds nuw i8, ptr addrspace(3) %32, i32 384
  %71 = getelementptr inbounds nuw i8, ptr addrspace(3) %34, i32 384
  %72 = getelementptr inbounds nuw i8, ptr addrspace(3) %34, i32 388
  %73 = getelementptr inbounds nuw i8, ptr addrspace(3) %34, i32 392
  %74 = getelementptr inbounds nuw i8, ptr addrspace(3) %34, i32 396
  %75 = getelementptr inbounds nuw i8, ptr addrspace(3) %32, i32 388
  %76 = getelementptr inbounds nuw i8, ptr addrspace(3) %32, i32 392
  %77 = getelementptr inbounds nuw i8, ptr addrspace(3) %32, i32 396
  %78 = getelementptr inbounds nuw i8, ptr addrspace(3) %32, i32 512
  %79 = getelementptr inbounds nuw i8, ptr addrspace(3) %34, i32 512
  %80 = getelementptr inbounds nuw i8, ptr addrspace(3) %34, i32 516
  %81 = getelementptr inbounds nuw i8, ptr addrspace(3) %34, i32 520
  %82 = getelementptr inbounds nuw i8, ptr addrspace(3) %34, i32 524
  %83 = getelementptr inbounds nuw i8, ptr addrspace(3) %32, i32 516
  %84 = getelementptr inbounds nuw i8, ptr addrspace(3) %32, i32 520
  %85 = getelementptr inbounds nuw i8, ptr addrspace(3) %32, i32 524
  %86 = getelementptr inbounds nuw i8, ptr addrspace(3) %32, i32 640
  %87 = getelementptr inbounds nuw i8, ptr addrspace(3) %34, i32 640
  %88 = getelementptr inbounds nuw i8, ptr addrspace(3) %34, i32 644
  %89 = getelementptr inbounds nuw i8, ptr addrspace(3) %34, i32 648
  %90 = getelementptr inbounds nuw i8, ptr addrspace(3) %34, i32 652
  %91 = getelementptr inbounds nuw i8, ptr addrspace(3) %32, i32 644
  %92 = getelementptr inbounds nuw i8, ptr addrspace(3) %32, i32 648
  %93 = getelementptr inbounds nuw i8, ptr addrspace(3) %32, i32 652
  %94 = getelementptr inbounds nuw i8, ptr addrspace(3) %32, i32 768
  %95 = getelementptr inbounds nuw i8, ptr addrspace(3) %34, i32 768
  %96 = getelementptr inbounds nuw i8, ptr addrspace(3) %34, i32 772
  %97 = getelementptr inbounds nuw i8, ptr addrspace(3) %34, i32 776
  %98 = getelementptr inbounds nuw i8, ptr addrspace(3) %34, i32 780
  %99 = getelementptr inbounds nuw i8, ptr addrspace(3) %32, i32 772
  %100 = getelementptr inbounds nuw i8, ptr addrspace(3) %32, i32 776
  %101 = getelementptr inbounds nuw i8, ptr addrspace(3) %32, i32 780
  %102 = getelementptr inbounds nuw i8, ptr addrspace(3) %32, i32 896
  %103 = getelementptr inbounds nuw i8, ptr addrspace(3) %34, i32 896
  %104 = getelementptr inbounds nuw i8, ptr addrspace(3) %34, i32 900
  %105 = getelementptr inbounds nuw i8, ptr addrspace(3) %34, i32 904
  %106 = getelementptr inbounds nuw i8, ptr addrspace(3) %34, i32 908
  %107 = getelementptr inbounds nuw i8, ptr addrspace(3) %32, i32 900
  %108 = getelementptr inbounds nuw i8, ptr addrspace(3) %32, i32 904
  %109 = getelementptr inbounds nuw i8, ptr addrspace(3) %32, i32 908
  br label %110

110:                                              ; preds = %24, %110
  %111 = phi float [ 0.000000e+00, %24 ], [ %333, %110 ]
  %112 = phi float [ 0.000000e+00, %24 ], [ %335, %110 ]
  %113 = phi float [ 0.000000e+00, %24 ], [ %337, %110 ]
  %114 = phi float [ 0.000000e+00, %24 ], [ %339, %110 ]
  %115 = phi float [ 0.000000e+00, %24 ], [ %341, %110 ]
  %116 = phi float [ 0.000000e+00, %24 ], [ %342, %110 ]
  %117 = phi float [ 0.000000e+00, %24 ], [ %343, %110 ]
  %118 = phi float [ 0.000000e+00, %24 ], [ %344, %110 ]
  %119 = phi float [ 0.000000e+00, %24 ], [ %346, %110 ]
  %120 = phi float [ 0.000000e+00, %24 ], [ %347, %110 ]
  %121 = phi float [ 0.000000e+00, %24 ], [ %348, %110 ]
  %122 = phi float [ 0.000000e+00, %24 ], [ %349, %110 ]
  %123 = phi float [ 0.000000e+00, %24 ], [ %351, %110 ]
  %124 = phi float [ 0.000000e+00, %24 ], [ %352, %110 ]
  %125 = phi float [ 0.000000e+00, %24 ], [ %353, %110 ]
  %126 = phi float [ 0.000000e+00, %24 ], [ %354, %110 ]
  %127 = phi i32 [ 0, %24 ], [ %355, %110 ]
  %128 = add nuw i32 %127, %5
  %129 = add nuw nsw i32 %127, %6
  %130 = mul nuw nsw i32 %129, %3
  %131 = add i32 %28, %130
  %132 = add i32 %128, %35
  %133 = sext i32 %132 to i64
  %134 = getelementptr inbounds float, ptr addrspace(1) %0, i64 %133
  %135 = load float, ptr addrspace(1) %134, align 4, !tbaa !20, !alias.scope !13, !noalias !22, !amdgpu.noclobber !23
  store float %135, ptr addrspace(3) %26, align 4, !tbaa !20, !noalias !24
  %136 = sext i32 %131 to i64
  %137 = getelementptr inbounds float, ptr addrspace(1) %1, i64 %136
  %138 = load float, ptr addrspace(1) %137, align 4, !tbaa !20, !alias.scope !16, !noalias !25, !amdgpu.noclobber !23
  store float %138, ptr addrspace(3) %30, align 4, !tbaa !20, !noalias !24
  %139 = add i32 %128, %37
  %140 = sext i32 %139 to i64
  %141 = getelementptr inbounds float, ptr addrspace(1) %0, i64 %140
  %142 = load float, ptr addrspace(1) %141, align 4, !tbaa !20, !alias.scope !13, !noalias !22, !amdgpu.noclobber !23
  store float %142, ptr addrspace(3) %38, align 4, !tbaa !20, !noalias !24
  %143 = sext i32 %131 to i64
  %144 = getelementptr float, ptr addrspace(1) %1, i64 %143
  %145 = getelementptr i8, ptr addrspace(1) %144, i64 4
  %146 = load float, ptr addrspace(1) %145, align 4, !tbaa !20, !alias.scope !16, !noalias !25, !amdgpu.noclobber !23
  store float %146, ptr addrspace(3) %39, align 4, !tbaa !20, !noalias !24
  %147 = add i32 %128, %41
  %148 = sext i32 %147 to i64
  %149 = getelementptr inbounds float, ptr addrspace(1) %0, i64 %148
  %150 = load float, ptr addrspace(1) %149, align 4, !tbaa !20, !alias.scope !13, !noalias !22, !amdgpu.noclobber !23
  store float %150, ptr addrspace(3) %42, align 4, !tbaa !20, !noalias !24
  %151 = sext i32 %131 to i64
  %152 = getelementptr float, ptr addrspace(1) %1, i64 %151
  %153 = getelementptr i8, ptr addrspace(1) %152, i64 8
  %154 = load float, ptr addrspace(1) %153, align 4, !tbaa !20, !alias.scope !16, !noalias !25, !amdgpu.noclobber !23
  store float %154, ptr addrspace(3) %43, align 4, !tbaa !20, !noalias !24
  %155 = add i32 %128, %45
  %156 = sext i32 %155 to i64
  %157 = getelementptr inbounds float, ptr addrspace(1) %0, i64 %156
  %158 = load float, ptr addrspace(1) %157, align 4, !tbaa !20, !alias.scope !13, !noalias !22, !amdgpu.noclobber !23
  store float %158, ptr addrspace(3) %46, align 4, !tbaa !20, !noalias !24
  %159 = sext i32 %131 to i64
  %160 = getelementptr float, ptr addrspace(1) %1, i64 %159
  %161 = getelementptr i8, ptr addrspace(1) %160, i64 12
  %162 = load float, ptr addrspace(1) %161, align 4, !tbaa !20, !alias.scope !16, !noalias !25, !amdgpu.noclobber !23
  store float %162, ptr addrspace(3) %47, align 4, !tbaa !20, !noalias !24
  fence syncscope("workgroup") release, !noalias !24
  tail call void @llvm.amdgcn.s.barrier(), !noalias !24
  fence syncscope("workgroup") acquire, !noalias !24
  %163 = load float, ptr addrspace(3) %32, align 4, !tbaa !20, !noalias !24
  %164 = load float, ptr addrspace(3) %34, align 4, !tbaa !20, !noalias !24
  %165 = tail call float @llvm.fmuladd.f32(float %163, float %164, float %111)
  %166 = load float, ptr addrspace(3) %48, align 4, !tbaa !20, !noalias !24
  %167 = tail call float @llvm.fmuladd.f32(float %163, float %166, float %112)
  %168 = load float, ptr addrspace(3) %49, align 4, !tbaa !20, !noalias !24
  %169 = tail call float @llvm.fmuladd.f32(float %163, float %168, float %113)
  %170 = load float, ptr addrspace(3) %50, align 4, !tbaa !20, !noalias !24
  %171 = tail call float @llvm.fmuladd.f32(float %163, float %170, float %114)
  %172 = load float, ptr addrspace(3) %51, align 4, !tbaa !20, !noalias !24
  %173 = tail call float @llvm.fmuladd.f32(float %172, float %164, float %115)
  %174 = tail call float @llvm.fmuladd.f32(float %172, float %166, float %116)
  %175 = tail call float @llvm.fmuladd.f32(float %172, float %168, float %117)
  %176 = tail call float @llvm.fmuladd.f32(float %172, float %170, float %118)
  %177 = load float, ptr addrspace(3) %52, align 4, !tbaa !20, !noalias !24
  %178 = tail call float @llvm.fmuladd.f32(float %177, float %164, float %119)
  %179 = tail call float @llvm.fmuladd.f32(float %177, float %166, float %120)
  %180 = tail call float @llvm.fmuladd.f32(float %177, float %168, float %121)
  %181 = tail call float @llvm.fmuladd.f32(float %177, float %170, float %122)
  %182 = load float, ptr addrspace(3) %53, align 4, !tbaa !20, !noalias !24
  %183 = tail call float @llvm.fmuladd.f32(float %182, float %164, float %123)
  %184 = tail call float @llvm.fmuladd.f32(float %182, float %166, float %124)
  %185 = tail call float @llvm.fmuladd.f32(float %182, float %168, float %125)
  %186 = tail call float @llvm.fmuladd.f32(float %182, float %170, float %126)
  %187 = load float, ptr addrspace(3) %54, align 4, !tbaa !20, !noalias !24
  %188 = load float, ptr addrspace(3) %55, align 4, !tbaa !20, !noalias !24
  %189 = tail call float @llvm.fmuladd.f32(float %187, float %188, float %165)
  %190 = load float, ptr addrspace(3) %56, align 4, !tbaa !20, !noalias !24
  %191 = tail call float @llvm.fmuladd.f32(float %187, float %190, float %167)
  %192 = load float, ptr addrspace(3) %57, align 4, !tbaa !20, !noalias !24
  %193 = tail call float @llvm.fmuladd.f32(float %187, float %192, float %169)
  %194 = load float, ptr addrspace(3) %58, align 4, !tbaa !20, !noalias !24
  %195 = tail call float @llvm.fmuladd.f32(float %187, float %194, float %171)
  %196 = load float, ptr addrspace(3) %59, align 4, !tbaa !20, !noalias !24
  %197 = tail call float @llvm.fmuladd.f32(float %196, float %188, float %173)
  %198 = tail call float @llvm.fmuladd.f32(float %196, float %190, float %174)
  %199 = tail call float @llvm.fmuladd.f32(float %196, float %192, float %175)
  %200 = tail call float @llvm.fmuladd.f32(float %196, float %194, float %176)
  %201 = load float, ptr addrspace(3) %60, align 4, !tbaa !20, !noalias !24
  %202 = tail call float @llvm.fmuladd.f32(float %201, float %188, float %178)
  %203 = tail call float @llvm.fmuladd.f32(float %201, float %190, float %179)
  %204 = tail call float @llvm.fmuladd.f32(float %201, float %192, float %180)
  %205 = tail call float @llvm.fmuladd.f32(float %201, float %194, float %181)
  %206 = load float, ptr addrspace(3) %61, align 4, !tbaa !20, !noalias !24
  %207 = tail call float @llvm.fmuladd.f32(float %206, float %188, float %183)
  %208 = tail call float @llvm.fmuladd.f32(float %206, float %190, float %184)
  %209 = tail call float @llvm.fmuladd.f32(float %206, float %192, float %185)
  %210 = tail call float @llvm.fmuladd.f32(float %206, float %194, float %186)
  %211 = load float, ptr addrspace(3) %62, align 4, !tbaa !20, !noalias !24
  %212 = load float, ptr addrspace(3) %63, align 4, !tbaa !20, !noalias !24
  %213 = tail call float @llvm.fmuladd.f32(float %211, float %212, float %189)
  %214 = load float, ptr addrspace(3) %64, align 4, !tbaa !20, !noalias !24
  %215 = tail call float @llvm.fmuladd.f32(float %211, float %214, float %191)
  %216 = load float, ptr addrspace(3) %65, align 4, !tbaa !20, !noalias !24
  %217 = tail call float @llvm.fmuladd.f32(float %211, float %216, float %193)
  %218 = load float, ptr addrspace(3) %66, align 4, !tbaa !20, !noalias !24
  %219 = tail call float @llvm.fmuladd.f32(float %211, float %218, float %195)
  %220 = load float, ptr addrspace(3) %67, align 4, !tbaa !20, !noalias !24
  %221 = tail call float @llvm.fmuladd.f32(float %220, float %212, float %197)
  %222 = tail call float @llvm.fmuladd.f32(float %220, float %214, float %198)
  %223 = tail call float @llvm.fmuladd.f32(float %220, float %216, float %199)
  %224 = tail call float @llvm.fmuladd.f32(float %220, float %218, float %200)
  %225 = load float, ptr addrspace(3) %68, align 4, !tbaa !20, !noalias !24
  %226 = tail call float @llvm.fmuladd.f32(float %225, float %212, float %202)
  %227 = tail call float @llvm.fmuladd.f32(float %225, float %214, float %203)
  %228 = tail call float @llvm.fmuladd.f32(float %225, float %216, float %204)
  %229 = tail call float @llvm.fmuladd.f32(float %225, float %218, float %205)
  %230 = load float, ptr addrspace(3) %69, align 4, !tbaa !20, !noalias !24
  %231 = tail call float @llvm.fmuladd.f32(float %230, float %212, float %207)
  %232 = tail call float @llvm.fmuladd.f32(float %230, float %214, float %208)
  %233 = tail call float @llvm.fmuladd.f32(float %230, float %216, float %209)
  %234 = tail call float @llvm.fmuladd.f32(float %230, float %218, float %210)
  %235 = load float, ptr addrspace(3) %70, align 4, !tbaa !20, !noalias !24
  %236 = load float, ptr addrspace(3) %71, align 4, !tbaa !20, !noalias !24
  %237 = tail call float @llvm.fmuladd.f32(float %235, float %236, float %213)
  %238 = load float, ptr addrspace(3) %72, align 4, !tbaa !20, !noalias !24
  %239 = tail call float @llvm.fmuladd.f32(float %235, float %238, float %215)
  %240 = load float, ptr addrspace(3) %73, align 4, !tbaa !20, !noalias !24
  %241 = tail call float @llvm.fmuladd.f32(float %235, float %240, float %217)
  %242 = load float, ptr addrspace(3) %74, align 4, !tbaa !20, !noalias !24
  %243 = tail call float @llvm.fmuladd.f32(float %235, float %242, float %219)
  %244 = load float, ptr addrspace(3) %75, align 4, !tbaa !20, !noalias !24
  %245 = tail call float @llvm.fmuladd.f32(float %244, float %236, float %221)
  %246 = tail call float @llvm.fmuladd.f32(float %244, float %238, float %222)
  %247 = tail call float @llvm.fmuladd.f32(float %244, float %240, float %223)
  %248 = tail call float @llvm.fmuladd.f32(float %244, float %242, float %224)
  %249 = load float, ptr addrspace(3) %76, align 4, !tbaa !20, !noalias !24
  %250 = tail call float @llvm.fmuladd.f32(float %249, float %236, float %226)
  %251 = tail call float @llvm.fmuladd.f32(float %249, float %238, float %227)
  %252 = tail call float @llvm.fmuladd.f32(float %249, float %240, float %228)
  %253 = tail call float @llvm.fmuladd.f32(float %249, float %242, float %229)
  %254 = load float, ptr addrspace(3) %77, align 4, !tbaa !20, !noalias !24
  %255 = tail call float @llvm.fmuladd.f32(float %254, float %236, float %231)
  %256 = tail call float @llvm.fmuladd.f32(float %254, float %238, float %232)
  %257 = tail call float @llvm.fmuladd.f32(float %254, float %240, float %233)
  %258 = tail call float @llvm.fmuladd.f32(float %254, float %242, float %234)
  %259 = load float, ptr addrspace(3) %78, align 4, !tbaa !20, !noalias !24
  %260 = load float, ptr addrspace(3) %79, align 4, !tbaa !20, !noalias !24
  %261 = tail call float @llvm.fmuladd.f32(float %259, float %260, float %237)
  %262 = load float, ptr addrspace(3) %80, align 4, !tbaa !20, !noalias !24
  %263 = tail call float @llvm.fmuladd.f32(float %259, float %262, float %239)
  %264 = load float, ptr addrspace(3) %81, align 4, !tbaa !20, !noalias !24
  %265 = tail call float @llvm.fmuladd.f32(float %259, float %264, float %241)
  %266 = load float, ptr addrspace(3) %82, align 4, !tbaa !20, !noalias !24
  %267 = tail call float @llvm.fmuladd.f32(float %259, float %266, float %243)
  %268 = load float, ptr addrspace(3) %83, align 4, !tbaa !20, !noalias !24
  %269 = tail call float @llvm.fmuladd.f32(float %268, float %260, float %245)
  %270 = tail call float @llvm.fmuladd.f32(float %268, float %262, float %246)
  %271 = tail call float @llvm.fmuladd.f32(float %268, float %264, float %247)
  %272 = tail call float @llvm.fmuladd.f32(float %268, float %266, float %248)
  %273 = load float, ptr addrspace(3) %84, align 4, !tbaa !20, !noalias !24
  %274 = tail call float @llvm.fmuladd.f32(float %273, float %260, float %250)
  %275 = tail call float @llvm.fmuladd.f32(float %273, float %262, float %251)
  %276 = tail call float @llvm.fmuladd.f32(float %273, float %264, float %252)
  %277 = tail call float @llvm.fmuladd.f32(float %273, float %266, float %253)
  %278 = load float, ptr addrspace(3) %85, align 4, !tbaa !20, !noalias !24
  %279 = tail call float @llvm.fmuladd.f32(float %278, float %260, float %255)
  %280 = tail call float @llvm.fmuladd.f32(float %278, float %262, float %256)
  %281 = tail call float @llvm.fmuladd.f32(float %278, float %264, float %257)
  %282 = tail call float @llvm.fmuladd.f32(float %278, float %266, float %258)
  %283 = load float, ptr addrspace(3) %86, align 4, !tbaa !20, !noalias !24
  %284 = load float, ptr addrspace(3) %87, align 4, !tbaa !20, !noalias !24
  %285 = tail call float @llvm.fmuladd.f32(float %283, float %284, float %261)
  %286 = load float, ptr addrspace(3) %88, align 4, !tbaa !20, !noalias !24
  %287 = tail call float @llvm.fmuladd.f32(float %283, float %286, float %263)
  %288 = load float, ptr addrspace(3) %89, align 4, !tbaa !20, !noalias !24
  %289 = tail call float @llvm.fmuladd.f32(float %283, float %288, float %265)
  %290 = load float, ptr addrspace(3) %90, align 4, !tbaa !20, !noalias !24
  %291 = tail call float @llvm.fmuladd.f32(float %283, float %290, float %267)
  %292 = load float, ptr addrspace(3) %91, align 4, !tbaa !20, !noalias !24
  %293 = tail call float @llvm.fmuladd.f32(float %292, float %284, float %269)
  %294 = tail call float @llvm.fmuladd.f32(float %292, float %286, float %270)
  %295 = tail call float @llvm.fmuladd.f32(float %292, float %288, float %271)
  %296 = tail call float @llvm.fmuladd.f32(float %292, float %290, float %272)
  %297 = load float, ptr addrspace(3) %92, align 4, !tbaa !20, !noalias !24
  %298 = tail call float @llvm.fmuladd.f32(float %297, float %284, float %274)
  %299 = tail call float @llvm.fmuladd.f32(float %297, float %286, float %275)
  %300 = tail call float @llvm.fmuladd.f32(float %297, float %288, float %276)
  %301 = tail call float @llvm.fmuladd.f32(float %297, float %290, float %277)
  %302 = load float, ptr addrspace(3) %93, align 4, !tbaa !20, !noalias !24
  %303 = tail call float @llvm.fmuladd.f32(float %302, float %284, float %279)
  %304 = tail call float @llvm.fmuladd.f32(float %302, float %286, float %280)
  %305 = tail call float @llvm.fmuladd.f32(float %302, float %288, float %281)
  %306 = tail call float @llvm.fmuladd.f32(float %302, float %290, float %282)
  %307 = load float, ptr addrspace(3) %94, align 4, !tbaa !20, !noalias !24
  %308 = load float, ptr addrspace(3) %95, align 4, !tbaa !20, !noalias !24
  %309 = tail call float @llvm.fmuladd.f32(float %307, float %308, float %285)
  %310 = load float, ptr addrspace(3) %96, align 4, !tbaa !20, !noalias !24
  %311 = tail call float @llvm.fmuladd.f32(float %307, float %310, float %287)
  %312 = load float, ptr addrspace(3) %97, align 4, !tbaa !20, !noalias !24
  %313 = tail call float @llvm.fmuladd.f32(float %307, float %312, float %289)
  %314 = load float, ptr addrspace(3) %98, align 4, !tbaa !20, !noalias !24
  %315 = tail call float @llvm.fmuladd.f32(float %307, float %314, float %291)
  %316 = load float, ptr addrspace(3) %99, align 4, !tbaa !20, !noalias !24
  %317 = tail call float @llvm.fmuladd.f32(float %316, float %308, float %293)
  %318 = tail call float @llvm.fmuladd.f32(float %316, float %310, float %294)
  %319 = tail call float @llvm.fmuladd.f32(float %316, float %312, float %295)
  %320 = tail call float @llvm.fmuladd.f32(float %316, float %314, float %296)
  %321 = load float, ptr addrspace(3) %100, align 4, !tbaa !20, !noalias !24
  %322 = tail call float @llvm.fmuladd.f32(float %321, float %308, float %298)
  %323 = tail call float @llvm.fmuladd.f32(float %321, float %310, float %299)
  %324 = tail call float @llvm.fmuladd.f32(float %321, float %312, float %300)
  %325 = tail call float @llvm.fmuladd.f32(float %321, float %314, float %301)
  %326 = load float, ptr addrspace(3) %101, align 4, !tbaa !20, !noalias !24
  %327 = tail call float @llvm.fmuladd.f32(float %326, float %308, float %303)
  %328 = tail call float @llvm.fmuladd.f32(float %326, float %310, float %304)
  %329 = tail call float @llvm.fmuladd.f32(float %326, float %312, float %305)
  %330 = tail call float @llvm.fmuladd.f32(float %326, float %314, float %306)
  %331 = load float, ptr addrspace(3) %102, align 4, !tbaa !20, !noalias !24
  %332 = load float, ptr addrspace(3) %103, align 4, !tbaa !20, !noalias !24
  %333 = tail call float @llvm.fmuladd.f32(float %331, float %332, float %309)
  %334 = load float, ptr addrspace(3) %104, align 4, !tbaa !20, !noalias !24
  %335 = tail call float @llvm.fmuladd.f32(float %331, float %334, float %311)
  %336 = load float, ptr addrspace(3) %105, align 4, !tbaa !20, !noalias !24
  %337 = tail call float @llvm.fmuladd.f32(float %331, float %336, float %313)
  %338 = load float, ptr addrspace(3) %106, align 4, !tbaa !20, !noalias !24
  %339 = tail call float @llvm.fmuladd.f32(float %331, float %338, float %315)
  %340 = load float, ptr addrspace(3) %107, align 4, !tbaa !20, !noalias !24
  %341 = tail call float @llvm.fmuladd.f32(float %340, float %332, float %317)
  %342 = tail call float @llvm.fmuladd.f32(float %340, float %334, float %318)
  %343 = tail call float @llvm.fmuladd.f32(float %340, float %336, float %319)
  %344 = tail call float @llvm.fmuladd.f32(float %340, float %338, float %320)
  %345 = load float, ptr addrspace(3) %108, align 4, !tbaa !20, !noalias !24
  %346 = tail call float @llvm.fmuladd.f32(float %345, float %332, float %322)
  %347 = tail call float @llvm.fmuladd.f32(float %345, float %334, float %323)
  %348 = tail call float @llvm.fmuladd.f32(float %345, float %336, float %324)
  %349 = tail call float @llvm.fmuladd.f32(float %345, float %338, float %325)
  %350 = load float, ptr addrspace(3) %109, align 4, !tbaa !20, !noalias !24
  %351 = tail call float @llvm.fmuladd.f32(float %350, float %332, float %327)
  %352 = tail call float @llvm.fmuladd.f32(float %350, float %334, float %328)
  %353 = tail call float @llvm.fmuladd.f32(float %350, float %336, float %329)
  %354 = tail call float @llvm.fmuladd.f32(float %350, float %338, float %330)
  fence syncscope("workgroup") release, !noalias !24
  tail call void @llvm.amdgcn.s.barrier(), !noalias !24
  fence syncscope("workgroup") acquire, !noalias !24
  %355 = add nuw nsw i32 %127, 8
  %356 = icmp slt i32 %355, %3
  br i1 %356, label %110, label %357

357:                                              ; preds = %110, %14
  %358 = phi i32 [ %23, %14 ], [ %45, %110 ]
  %359 = phi i32 [ %21, %14 ], [ %41, %110 ]
  %360 = phi i32 [ %19, %14 ], [ %37, %110 ]
  %361 = phi i32 [ %17, %14 ], [ %35, %110 ]
  %362 = phi i32 [ %16, %14 ], [ %28, %110 ]
  %363 = phi float [ 0.000000e+00, %14 ], [ %333, %110 ]
  %364 = phi float [ 0.000000e+00, %14 ], [ %335, %110 ]
  %365 = phi float [ 0.000000e+00, %14 ], [ %337, %110 ]
  %366 = phi float [ 0.000000e+00, %14 ], [ %339, %110 ]
  %367 = phi float [ 0.000000e+00, %14 ], [ %341, %110 ]
  %368 = phi float [ 0.000000e+00, %14 ], [ %342, %110 ]
  %369 = phi float [ 0.000000e+00, %14 ], [ %343, %110 ]
  %370 = phi float [ 0.000000e+00, %14 ], [ %344, %110 ]
  %371 = phi float [ 0.000000e+00, %14 ], [ %346, %110 ]
  %372 = phi float [ 0.000000e+00, %14 ], [ %347, %110 ]
  %373 = phi float [ 0.000000e+00, %14 ], [ %348, %110 ]
  %374 = phi float [ 0.000000e+00, %14 ], [ %349, %110 ]
  %375 = phi float [ 0.000000e+00, %14 ], [ %351, %110 ]
  %376 = phi float [ 0.000000e+00, %14 ], [ %352, %110 ]
  %377 = phi float [ 0.000000e+00, %14 ], [ %353, %110 ]
  %378 = phi float [ 0.000000e+00, %14 ], [ %354, %110 ]
  %379 = add i32 %362, %361
  %380 = sext i32 %379 to i64
  %381 = getelementptr inbounds float, ptr addrspace(1) %2, i64 %380
  store float %363, ptr addrspace(1) %381, align 4, !tbaa !20, !alias.scope !18, !noalias !26
  %382 = sext i32 %379 to i64
  %383 = getelementptr float, ptr addrspace(1) %2, i64 %382
  %384 = getelementptr i8, ptr addrspace(1) %383, i64 4
  store float %364, ptr addrspace(1) %384, align 4, !tbaa !20, !alias.scope !18, !noalias !26
  %385 = sext i32 %379 to i64
  %386 = getelementptr float, ptr addrspace(1) %2, i64 %385
  %387 = getelementptr i8, ptr addrspace(1) %386, i64 8
  store float %365, ptr addrspace(1) %387, align 4, !tbaa !20, !alias.scope !18, !noalias !26
  %388 = sext i32 %379 to i64
  %389 = getelementptr float, ptr addrspace(1) %2, i64 %388
  %390 = getelementptr i8, ptr addrspace(1) %389, i64 12
  store float %366, ptr addrspace(1) %390, align 4, !tbaa !20, !alias.scope !18, !noalias !26
  %391 = add i32 %362, %360
  %392 = sext i32 %391 to i64
  %393 = getelementptr inbounds float, ptr addrspace(1) %2, i64 %392
  store float %367, ptr addrspace(1) %393, align 4, !tbaa !20, !alias.scope !18, !noalias !26
  %394 = sext i32 %391 to i64
  %395 = getelementptr float, ptr addrspace(1) %2, i64 %394
  %396 = getelementptr i8, ptr addrspace(1) %395, i64 4
  store float %368, ptr addrspace(1) %396, align 4, !tbaa !20, !alias.scope !18, !noalias !26
  %397 = sext i32 %391 to i64
  %398 = getelementptr float, ptr addrspace(1) %2, i64 %397
  %399 = getelementptr i8, ptr addrspace(1) %398, i64 8
  store float %369, ptr addrspace(1) %399, align 4, !tbaa !20, !alias.scope !18, !noalias !26
  %400 = sext i32 %391 to i64
  %401 = getelementptr float, ptr addrspace(1) %2, i64 %400
  %402 = getelementptr i8, ptr addrspace(1) %401, i64 12
  store float %370, ptr addrspace(1) %402, align 4, !tbaa !20, !alias.scope !18, !noalias !26
  %403 = add i32 %362, %359
  %404 = sext i32 %403 to i64
  %405 = getelementptr inbounds float, ptr addrspace(1) %2, i64 %404
  store float %371, ptr addrspace(1) %405, align 4, !tbaa !20, !alias.scope !18, !noalias !26
  %406 = sext i32 %403 to i64
  %407 = getelementptr float, ptr addrspace(1) %2, i64 %406
  %408 = getelementptr i8, ptr addrspace(1) %407, i64 4
  store float %372, ptr addrspace(1) %408, align 4, !tbaa !20, !alias.scope !18, !noalias !26
  %409 = sext i32 %403 to i64
  %410 = getelementptr float, ptr addrspace(1) %2, i64 %409
  %411 = getelementptr i8, ptr addrspace(1) %410, i64 8
  store float %373, ptr addrspace(1) %411, align 4, !tbaa !20, !alias.scope !18, !noalias !26
  %412 = sext i32 %403 to i64
  %413 = getelementptr float, ptr addrspace(1) %2, i64 %412
  %414 = getelementptr i8, ptr addrspace(1) %413, i64 12
  store float %374, ptr addrspace(1) %414, align 4, !tbaa !20, !alias.scope !18, !noalias !26
  %415 = add i32 %362, %358
  %416 = sext i32 %415 to i64
  %417 = getelementptr inbounds float, ptr addrspace(1) %2, i64 %416
  store float %375, ptr addrspace(1) %417, align 4, !tbaa !20, !alias.scope !18, !noalias !26
  %418 = sext i32 %415 to i64
  %419 = getelementptr float, ptr addrspace(1) %2, i64 %418
  %420 = getelementptr i8, ptr addrspace(1) %419, i64 4
  store float %376, ptr addrspace(1) %420, align 4, !tbaa !20, !alias.scope !18, !noalias !26
  %421 = sext i32 %415 to i64
  %422 = getelementptr float, ptr addrspace(1) %2, i64 %421
  %423 = getelementptr i8, ptr addrspace(1) %422, i64 8
  store float %377, ptr addrspace(1) %423, align 4, !tbaa !20, !alias.scope !18, !noalias !26
  %424 = sext i32 %415 to i64
  %425 = getelementptr float, ptr addrspace(1) %2, i64 %424
  %426 = getelementptr i8, ptr addrspace(1) %425, i64 12
  store float %378, ptr addrspace(1) %426, align 4, !tbaa !20, !alias.scope !18, !noalias !26
  ret void
}

; Function Attrs: alwaysinline convergent nofree norecurse nounwind
define protected void @__clang_ocl_kern_imp_matmul(ptr addrspace(1) noalias noundef readonly align 4 captures(none) %0, ptr addrspace(1) noalias noundef readonly align 4 captures(none) %1, ptr addrspace(1) noalias noundef writeonly align 4 captures(none) %2, i32 noundef %3) local_unnamed_addr #1 !kernel_arg_addr_space !8 !kernel_arg_access_qual !9 !kernel_arg_type !10 !kernel_arg_base_type !10 !kernel_arg_type_qual !11 !reqd_work_group_size !12 {
  %5 = tail call i32 @llvm.amdgcn.workitem.id.x()
  %6 = tail call i32 @llvm.amdgcn.workitem.id.y()
  %7 = tail call i32 @llvm.amdgcn.workgroup.id.y()
  %8 = shl i32 %7, 5
  %9 = tail call i32 @llvm.amdgcn.workgroup.id.x()
  %10 = shl i32 %9, 5
  %11 = icmp sgt i32 %3, 0
  %12 = shl nuw nsw i32 %6, 2
  %13 = add nsw i32 %8, %12
  br i1 %11, label %24, label %14

14:                                               ; preds = %4
  %15 = shl nuw nsw i32 %5, 2
  %16 = add i32 %15, %10
  %17 = mul nsw i32 %13, %3
  %18 = or disjoint i32 %13, 1
  %19 = mul nsw i32 %18, %3
  %20 = or disjoint i32 %13, 2
  %21 = mul nsw i32 %20, %3
  %22 = or disjoint i32 %13, 3
  %23 = mul nsw i32 %22, %3
  br label %357

24:                                               ; preds = %4
  %25 = getelementptr inbounds nuw [32 x float], ptr addrspace(3) @matmul.tile_a, i32 %5
  %26 = getelementptr inbounds nuw float, ptr addrspace(3) %25, i32 %12
  %27 = shl nuw nsw i32 %5, 2
  %28 = add i32 %27, %10
  %29 = getelementptr inbounds nuw [32 x float], ptr addrspace(3) @matmul.tile_b, i32 %6
  %30 = getelementptr inbounds nuw float, ptr addrspace(3) %29, i32 %27
  %31 = shl nuw nsw i32 %6, 4
  %32 = getelementptr inbounds nuw i8, ptr addrspace(3) @matmul.tile_a, i32 %31
  %33 = shl nuw nsw i32 %5, 4
  %34 = getelementptr inbounds nuw i8, ptr addrspace(3) @matmul.tile_b, i32 %33
  %35 = mul nsw i32 %13, %3
  %36 = or disjoint i32 %13, 1
  %37 = mul nsw i32 %36, %3
  %38 = getelementptr inbounds nuw i8, ptr addrspace(3) %26, i32 4
  %39 = getelementptr inbounds nuw i8, ptr addrspace(3) %30, i32 4
  %40 = or disjoint i32 %13, 2
  %41 = mul nsw i32 %40, %3
  %42 = getelementptr inbounds nuw i8, ptr addrspace(3) %26, i32 8
  %43 = getelementptr inbounds nuw i8, ptr addrspace(3) %30, i32 8
  %44 = or disjoint i32 %13, 3
  %45 = mul nsw i32 %44, %3
  %46 = getelementptr inbounds nuw i8, ptr addrspace(3) %26, i32 12
  %47 = getelementptr inbounds nuw i8, ptr addrspace(3) %30, i32 12
  %48 = getelementptr inbounds nuw i8, ptr addrspace(3) %34, i32 4
  %49 = getelementptr inbounds nuw i8, ptr addrspace(3) %34, i32 8
  %50 = getelementptr inbounds nuw i8, ptr addrspace(3) %34, i32 12
  %51 = getelementptr inbounds nuw i8, ptr addrspace(3) %32, i32 4
  %52 = getelementptr inbounds nuw i8, ptr addrspace(3) %32, i32 8
  %53 = getelementptr inbounds nuw i8, ptr addrspace(3) %32, i32 12
  %54 = getelementptr inbounds nuw i8, ptr addrspace(3) %32, i32 128
  %55 = getelementptr inbounds nuw i8, ptr addrspace(3) %34, i32 128
  %56 = getelementptr inbounds nuw i8, ptr addrspace(3) %34, i32 132
  %57 = getelementptr inbounds nuw i8, ptr addrspace(3) %34, i32 136
  %58 = getelementptr inbounds nuw i8, ptr addrspace(3) %34, i32 140
  %59 = getelementptr inbounds nuw i8, ptr addrspace(3) %32, i32 132
  %60 = getelementptr inbounds nuw i8, ptr addrspace(3) %32, i32 136
  %61 = getelementptr inbounds nuw i8, ptr addrspace(3) %32, i32 140
  %62 = getelementptr inbounds nuw i8, ptr addrspace(3) %32, i32 256
  %63 = getelementptr inbounds nuw i8, ptr addrspace(3) %34, i32 256
  %64 = getelementptr inbounds nuw i8, ptr addrspace(3) %34, i32 260
  %65 = getelementptr inbounds nuw i8, ptr addrspace(3) %34, i32 264
  %66 = getelementptr inbounds nuw i8, ptr addrspace(3) %34, i32 268
  %67 = getelementptr inbounds nuw i8, ptr addrspace(3) %32, i32 260
  %68 = getelementptr inbounds nuw i8, ptr addrspace(3) %32, i32 264
  %69 = getelementptr inbounds nuw i8, ptr addrspace(3) %32, i32 268
  %70 = getelementptr inbounds nuw i8, ptr addrspace(3) %32, i32 384
  %71 = getelementptr inbounds nuw i8, ptr addrspace(3) %34, i32 384
  %72 = getelementptr inbounds nuw i8, ptr addrspace(3) %34, i32 388
  %73 = getelementptr inbounds nuw i8, ptr addrspace(3) %34, i32 392
  %74 = getelementptr inbounds nuw i8, ptr addrspace(3) %34, i32 396
  %75 = getelementptr inbounds nuw i8, ptr addrspace(3) %32, i32 388
  %76 = getelementptr inbounds nuw i8, ptr addrspace(3) %32, i32 392
  %77 = getelementptr inbounds nuw i8, ptr addrspace(3) %32, i32 396
  %78 = getelementptr inbounds nuw i8, ptr addrspace(3) %32, i32 512
  %79 = getelementptr inbounds nuw i8, ptr addrspace(3) %34, i32 512
  %80 = getelementptr inbounds nuw i8, ptr addrspace(3) %34, i32 516
  %81 = getelementptr inbounds nuw i8, ptr addrspace(3) %34, i32 520
  %82 = getelementptr inbounds nuw i8, ptr addrspace(3) %34, i32 524
  %83 = getelementptr inbounds nuw i8, ptr addrspace(3) %32, i32 516
  %84 = getelementptr inbounds nuw i8, ptr addrspace(3) %32, i32 520
  %85 = getelementptr inbounds nuw i8, ptr addrspace(3) %32, i32 524
  %86 = getelementptr inbounds nuw i8, ptr addrspace(3) %32, i32 640
  %87 = getelementptr inbounds nuw i8, ptr addrspace(3) %34, i32 640
  %88 = getelementptr inbounds nuw i8, ptr addrspace(3) %34, i32 644
  %89 = getelementptr inbounds nuw i8, ptr addrspace(3) %34, i32 648
  %90 = getelementptr inbounds nuw i8, ptr addrspace(3) %34, i32 652
  %91 = getelementptr inbounds nuw i8, ptr addrspace(3) %32, i32 644
  %92 = getelementptr inbounds nuw i8, ptr addrspace(3) %32, i32 648
  %93 = getelementptr inbounds nuw i8, ptr addrspace(3) %32, i32 652
  %94 = getelementptr inbounds nuw i8, ptr addrspace(3) %32, i32 768
  %95 = getelementptr inbounds nuw i8, ptr addrspace(3) %34, i32 768
  %96 = getelementptr inbounds nuw i8, ptr addrspace(3) %34, i32 772
  %97 = getelementptr inbounds nuw i8, ptr addrspace(3) %34, i32 776
  %98 = getelementptr inbounds nuw i8, ptr addrspace(3) %34, i32 780
  %99 = getelementptr inbounds nuw i8, ptr addrspace(3) %32, i32 772
  %100 = getelementptr inbounds nuw i8, ptr addrspace(3) %32, i32 776
  %101 = getelementptr inbounds nuw i8, ptr addrspace(3) %32, i32 780
  %102 = getelementptr inbounds nuw i8, ptr addrspace(3) %32, i32 896
  %103 = getelementptr inbounds nuw i8, ptr addrspace(3) %34, i32 896
  %104 = getelementptr inbounds nuw i8, ptr addrspace(3) %34, i32 900
  %105 = getelementptr inbounds nuw i8, ptr addrspace(3) %34, i32 904
  %106 = getelementptr inbounds nuw i8, ptr addrspace(3) %34, i32 908
  %107 = getelementptr inbounds nuw i8, ptr addrspace(3) %32, i32 900
  %108 = getelementptr inbounds nuw i8, ptr addrspace(3) %32, i32 904
  %109 = getelementptr inbounds nuw i8, ptr addrspace(3) %32, i32 908
  br label %110

110:                                              ; preds = %24, %110
  %111 = phi float [ 0.000000e+00, %24 ], [ %333, %110 ]
  %112 = phi float [ 0.000000e+00, %24 ], [ %335, %110 ]
  %113 = phi float [ 0.000000e+00, %24 ], [ %337, %110 ]
  %114 = phi float [ 0.000000e+00, %24 ], [ %339, %110 ]
  %115 = phi float [ 0.000000e+00, %24 ], [ %341, %110 ]
  %116 = phi float [ 0.000000e+00, %24 ], [ %342, %110 ]
  %117 = phi float [ 0.000000e+00, %24 ], [ %343, %110 ]
  %118 = phi float [ 0.000000e+00, %24 ], [ %344, %110 ]
  %119 = phi float [ 0.000000e+00, %24 ], [ %346, %110 ]
  %120 = phi float [ 0.000000e+00, %24 ], [ %347, %110 ]
  %121 = phi float [ 0.000000e+00, %24 ], [ %348, %110 ]
  %122 = phi float [ 0.000000e+00, %24 ], [ %349, %110 ]
  %123 = phi float [ 0.000000e+00, %24 ], [ %351, %110 ]
  %124 = phi float [ 0.000000e+00, %24 ], [ %352, %110 ]
  %125 = phi float [ 0.000000e+00, %24 ], [ %353, %110 ]
  %126 = phi float [ 0.000000e+00, %24 ], [ %354, %110 ]
  %127 = phi i32 [ 0, %24 ], [ %355, %110 ]
  %128 = add nuw i32 %127, %5
  %129 = add nuw nsw i32 %127, %6
  %130 = mul nuw nsw i32 %129, %3
  %131 = add i32 %28, %130
  %132 = add i32 %128, %35
  %133 = sext i32 %132 to i64
  %134 = getelementptr inbounds float, ptr addrspace(1) %0, i64 %133
  %135 = load float, ptr addrspace(1) %134, align 4, !tbaa !20
  store float %135, ptr addrspace(3) %26, align 4, !tbaa !20
  %136 = sext i32 %131 to i64
  %137 = getelementptr inbounds float, ptr addrspace(1) %1, i64 %136
  %138 = load float, ptr addrspace(1) %137, align 4, !tbaa !20
  store float %138, ptr addrspace(3) %30, align 4, !tbaa !20
  %139 = add i32 %128, %37
  %140 = sext i32 %139 to i64
  %141 = getelementptr inbounds float, ptr addrspace(1) %0, i64 %140
  %142 = load float, ptr addrspace(1) %141, align 4, !tbaa !20
  store float %142, ptr addrspace(3) %38, align 4, !tbaa !20
  %143 = sext i32 %131 to i64
  %144 = getelementptr float, ptr addrspace(1) %1, i64 %143
  %145 = getelementptr i8, ptr addrspace(1) %144, i64 4
  %146 = load float, ptr addrspace(1) %145, align 4, !tbaa !20
  store float %146, ptr addrspace(3) %39, align 4, !tbaa !20
  %147 = add i32 %128, %41
  %148 = sext i32 %147 to i64
  %149 = getelementptr inbounds float, ptr addrspace(1) %0, i64 %148
  %150 = load float, ptr addrspace(1) %149, align 4, !tbaa !20
  store float %150, ptr addrspace(3) %42, align 4, !tbaa !20
  %151 = sext i32 %131 to i64
  %152 = getelementptr float, ptr addrspace(1) %1, i64 %151
  %153 = getelementptr i8, ptr addrspace(1) %152, i64 8
  %154 = load float, ptr addrspace(1) %153, align 4, !tbaa !20
  store float %154, ptr addrspace(3) %43, align 4, !tbaa !20
  %155 = add i32 %128, %45
  %156 = sext i32 %155 to i64
  %157 = getelementptr inbounds float, ptr addrspace(1) %0, i64 %156
  %158 = load float, ptr addrspace(1) %157, align 4, !tbaa !20
  store float %158, ptr addrspace(3) %46, align 4, !tbaa !20
  %159 = sext i32 %131 to i64
  %160 = getelementptr float, ptr addrspace(1) %1, i64 %159
  %161 = getelementptr i8, ptr addrspace(1) %160, i64 12
  %162 = load float, ptr addrspace(1) %161, align 4, !tbaa !20
  store float %162, ptr addrspace(3) %47, align 4, !tbaa !20
  fence syncscope("workgroup") release
  tail call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %163 = load float, ptr addrspace(3) %32, align 4, !tbaa !20
  %164 = load float, ptr addrspace(3) %34, align 4, !tbaa !20
  %165 = tail call float @llvm.fmuladd.f32(float %163, float %164, float %111)
  %166 = load float, ptr addrspace(3) %48, align 4, !tbaa !20
  %167 = tail call float @llvm.fmuladd.f32(float %163, float %166, float %112)
  %168 = load float, ptr addrspace(3) %49, align 4, !tbaa !20
  %169 = tail call float @llvm.fmuladd.f32(float %163, float %168, float %113)
  %170 = load float, ptr addrspace(3) %50, align 4, !tbaa !20
  %171 = tail call float @llvm.fmuladd.f32(float %163, float %170, float %114)
  %172 = load float, ptr addrspace(3) %51, align 4, !tbaa !20
  %173 = tail call float @llvm.fmuladd.f32(float %172, float %164, float %115)
  %174 = tail call float @llvm.fmuladd.f32(float %172, float %166, float %116)
  %175 = tail call float @llvm.fmuladd.f32(float %172, float %168, float %117)
  %176 = tail call float @llvm.fmuladd.f32(float %172, float %170, float %118)
  %177 = load float, ptr addrspace(3) %52, align 4, !tbaa !20
  %178 = tail call float @llvm.fmuladd.f32(float %177, float %164, float %119)
  %179 = tail call float @llvm.fmuladd.f32(float %177, float %166, float %120)
  %180 = tail call float @llvm.fmuladd.f32(float %177, float %168, float %121)
  %181 = tail call float @llvm.fmuladd.f32(float %177, float %170, float %122)
  %182 = load float, ptr addrspace(3) %53, align 4, !tbaa !20
  %183 = tail call float @llvm.fmuladd.f32(float %182, float %164, float %123)
  %184 = tail call float @llvm.fmuladd.f32(float %182, float %166, float %124)
  %185 = tail call float @llvm.fmuladd.f32(float %182, float %168, float %125)
  %186 = tail call float @llvm.fmuladd.f32(float %182, float %170, float %126)
  %187 = load float, ptr addrspace(3) %54, align 4, !tbaa !20
  %188 = load float, ptr addrspace(3) %55, align 4, !tbaa !20
  %189 = tail call float @llvm.fmuladd.f32(float %187, float %188, float %165)
  %190 = load float, ptr addrspace(3) %56, align 4, !tbaa !20
  %191 = tail call float @llvm.fmuladd.f32(float %187, float %190, float %167)
  %192 = load float, ptr addrspace(3) %57, align 4, !tbaa !20
  %193 = tail call float @llvm.fmuladd.f32(float %187, float %192, float %169)
  %194 = load float, ptr addrspace(3) %58, align 4, !tbaa !20
  %195 = tail call float @llvm.fmuladd.f32(float %187, float %194, float %171)
  %196 = load float, ptr addrspace(3) %59, align 4, !tbaa !20
  %197 = tail call float @llvm.fmuladd.f32(float %196, float %188, float %173)
  %198 = tail call float @llvm.fmuladd.f32(float %196, float %190, float %174)
  %199 = tail call float @llvm.fmuladd.f32(float %196, float %192, float %175)
  %200 = tail call float @llvm.fmuladd.f32(float %196, float %194, float %176)
  %201 = load float, ptr addrspace(3) %60, align 4, !tbaa !20
  %202 = tail call float @llvm.fmuladd.f32(float %201, float %188, float %178)
  %203 = tail call float @llvm.fmuladd.f32(float %201, float %190, float %179)
  %204 = tail call float @llvm.fmuladd.f32(float %201, float %192, float %180)
  %205 = tail call float @llvm.fmuladd.f32(float %201, float %194, float %181)
  %206 = load float, ptr addrspace(3) %61, align 4, !tbaa !20
  %207 = tail call float @llvm.fmuladd.f32(float %206, float %188, float %183)
  %208 = tail call float @llvm.fmuladd.f32(float %206, float %190, float %184)
  %209 = tail call float @llvm.fmuladd.f32(float %206, float %192, float %185)
  %210 = tail call float @llvm.fmuladd.f32(float %206, float %194, float %186)
  %211 = load float, ptr addrspace(3) %62, align 4, !tbaa !20
  %212 = load float, ptr addrspace(3) %63, align 4, !tbaa !20
  %213 = tail call float @llvm.fmuladd.f32(float %211, float %212, float %189)
  %214 = load float, ptr addrspace(3) %64, align 4, !tbaa !20
  %215 = tail call float @llvm.fmuladd.f32(float %211, float %214, float %191)
  %216 = load float, ptr addrspace(3) %65, align 4, !tbaa !20
  %217 = tail call float @llvm.fmuladd.f32(float %211, float %216, float %193)
  %218 = load float, ptr addrspace(3) %66, align 4, !tbaa !20
  %219 = tail call float @llvm.fmuladd.f32(float %211, float %218, float %195)
  %220 = load float, ptr addrspace(3) %67, align 4, !tbaa !20
  %221 = tail call float @llvm.fmuladd.f32(float %220, float %212, float %197)
  %222 = tail call float @llvm.fmuladd.f32(float %220, float %214, float %198)
  %223 = tail call float @llvm.fmuladd.f32(float %220, float %216, float %199)
  %224 = tail call float @llvm.fmuladd.f32(float %220, float %218, float %200)
  %225 = load float, ptr addrspace(3) %68, align 4, !tbaa !20
  %226 = tail call float @llvm.fmuladd.f32(float %225, float %212, float %202)
  %227 = tail call float @llvm.fmuladd.f32(float %225, float %214, float %203)
  %228 = tail call float @llvm.fmuladd.f32(float %225, float %216, float %204)
  %229 = tail call float @llvm.fmuladd.f32(float %225, float %218, float %205)
  %230 = load float, ptr addrspace(3) %69, align 4, !tbaa !20
  %231 = tail call float @llvm.fmuladd.f32(float %230, float %212, float %207)
  %232 = tail call float @llvm.fmuladd.f32(float %230, float %214, float %208)
  %233 = tail call float @llvm.fmuladd.f32(float %230, float %216, float %209)
  %234 = tail call float @llvm.fmuladd.f32(float %230, float %218, float %210)
  %235 = load float, ptr addrspace(3) %70, align 4, !tbaa !20
  %236 = load float, ptr addrspace(3) %71, align 4, !tbaa !20
  %237 = tail call float @llvm.fmuladd.f32(float %235, float %236, float %213)
  %238 = load float, ptr addrspace(3) %72, align 4, !tbaa !20
  %239 = tail call float @llvm.fmuladd.f32(float %235, float %238, float %215)
  %240 = load float, ptr addrspace(3) %73, align 4, !tbaa !20
  %241 = tail call float @llvm.fmuladd.f32(float %235, float %240, float %217)
  %242 = load float, ptr addrspace(3) %74, align 4, !tbaa !20
  %243 = tail call float @llvm.fmuladd.f32(float %235, float %242, float %219)
  %244 = load float, ptr addrspace(3) %75, align 4, !tbaa !20
  %245 = tail call float @llvm.fmuladd.f32(float %244, float %236, float %221)
  %246 = tail call float @llvm.fmuladd.f32(float %244, float %238, float %222)
  %247 = tail call float @llvm.fmuladd.f32(float %244, float %240, float %223)
  %248 = tail call float @llvm.fmuladd.f32(float %244, float %242, float %224)
  %249 = load float, ptr addrspace(3) %76, align 4, !tbaa !20
  %250 = tail call float @llvm.fmuladd.f32(float %249, float %236, float %226)
  %251 = tail call float @llvm.fmuladd.f32(float %249, float %238, float %227)
  %252 = tail call float @llvm.fmuladd.f32(float %249, float %240, float %228)
  %253 = tail call float @llvm.fmuladd.f32(float %249, float %242, float %229)
  %254 = load float, ptr addrspace(3) %77, align 4, !tbaa !20
  %255 = tail call float @llvm.fmuladd.f32(float %254, float %236, float %231)
  %256 = tail call float @llvm.fmuladd.f32(float %254, float %238, float %232)
  %257 = tail call float @llvm.fmuladd.f32(float %254, float %240, float %233)
  %258 = tail call float @llvm.fmuladd.f32(float %254, float %242, float %234)
  %259 = load float, ptr addrspace(3) %78, align 4, !tbaa !20
  %260 = load float, ptr addrspace(3) %79, align 4, !tbaa !20
  %261 = tail call float @llvm.fmuladd.f32(float %259, float %260, float %237)
  %262 = load float, ptr addrspace(3) %80, align 4, !tbaa !20
  %263 = tail call float @llvm.fmuladd.f32(float %259, float %262, float %239)
  %264 = load float, ptr addrspace(3) %81, align 4, !tbaa !20
  %265 = tail call float @llvm.fmuladd.f32(float %259, float %264, float %241)
  %266 = load float, ptr addrspace(3) %82, align 4, !tbaa !20
  %267 = tail call float @llvm.fmuladd.f32(float %259, float %266, float %243)
  %268 = load float, ptr addrspace(3) %83, align 4, !tbaa !20
  %269 = tail call float @llvm.fmuladd.f32(float %268, float %260, float %245)
  %270 = tail call float @llvm.fmuladd.f32(float %268, float %262, float %246)
  %271 = tail call float @llvm.fmuladd.f32(float %268, float %264, float %247)
  %272 = tail call float @llvm.fmuladd.f32(float %268, float %266, float %248)
  %273 = load float, ptr addrspace(3) %84, align 4, !tbaa !20
  %274 = tail call float @llvm.fmuladd.f32(float %273, float %260, float %250)
  %275 = tail call float @llvm.fmuladd.f32(float %273, float %262, float %251)
  %276 = tail call float @llvm.fmuladd.f32(float %273, float %264, float %252)
  %277 = tail call float @llvm.fmuladd.f32(float %273, float %266, float %253)
  %278 = load float, ptr addrspace(3) %85, align 4, !tbaa !20
  %279 = tail call float @llvm.fmuladd.f32(float %278, float %260, float %255)
  %280 = tail call float @llvm.fmuladd.f32(float %278, float %262, float %256)
  %281 = tail call float @llvm.fmuladd.f32(float %278, float %264, float %257)
  %282 = tail call float @llvm.fmuladd.f32(float %278, float %266, float %258)
  %283 = load float, ptr addrspace(3) %86, align 4, !tbaa !20
  %284 = load float, ptr addrspace(3) %87, align 4, !tbaa !20
  %285 = tail call float @llvm.fmuladd.f32(float %283, float %284, float %261)
  %286 = load float, ptr addrspace(3) %88, align 4, !tbaa !20
  %287 = tail call float @llvm.fmuladd.f32(float %283, float %286, float %263)
  %288 = load float, ptr addrspace(3) %89, align 4, !tbaa !20
  %289 = tail call float @llvm.fmuladd.f32(float %283, float %288, float %265)
  %290 = load float, ptr addrspace(3) %90, align 4, !tbaa !20
  %291 = tail call float @llvm.fmuladd.f32(float %283, float %290, float %267)
  %292 = load float, ptr addrspace(3) %91, align 4, !tbaa !20
  %293 = tail call float @llvm.fmuladd.f32(float %292, float %284, float %269)
  %294 = tail call float @llvm.fmuladd.f32(float %292, float %286, float %270)
  %295 = tail call float @llvm.fmuladd.f32(float %292, float %288, float %271)
  %296 = tail call float @llvm.fmuladd.f32(float %292, float %290, float %272)
  %297 = load float, ptr addrspace(3) %92, align 4, !tbaa !20
  %298 = tail call float @llvm.fmuladd.f32(float %297, float %284, float %274)
  %299 = tail call float @llvm.fmuladd.f32(float %297, float %286, float %275)
  %300 = tail call float @llvm.fmuladd.f32(float %297, float %288, float %276)
  %301 = tail call float @llvm.fmuladd.f32(float %297, float %290, float %277)
  %302 = load float, ptr addrspace(3) %93, align 4, !tbaa !20
  %303 = tail call float @llvm.fmuladd.f32(float %302, float %284, float %279)
  %304 = tail call float @llvm.fmuladd.f32(float %302, float %286, float %280)
  %305 = tail call float @llvm.fmuladd.f32(float %302, float %288, float %281)
  %306 = tail call float @llvm.fmuladd.f32(float %302, float %290, float %282)
  %307 = load float, ptr addrspace(3) %94, align 4, !tbaa !20
  %308 = load float, ptr addrspace(3) %95, align 4, !tbaa !20
  %309 = tail call float @llvm.fmuladd.f32(float %307, float %308, float %285)
  %310 = load float, ptr addrspace(3) %96, align 4, !tbaa !20
  %311 = tail call float @llvm.fmuladd.f32(float %307, float %310, float %287)
  %312 = load float, ptr addrspace(3) %97, align 4, !tbaa !20
  %313 = tail call float @llvm.fmuladd.f32(float %307, float %312, float %289)
  %314 = load float, ptr addrspace(3) %98, align 4, !tbaa !20
  %315 = tail call float @llvm.fmuladd.f32(float %307, float %314, float %291)
  %316 = load float, ptr addrspace(3) %99, align 4, !tbaa !20
  %317 = tail call float @llvm.fmuladd.f32(float %316, float %308, float %293)
  %318 = tail call float @llvm.fmuladd.f32(float %316, float %310, float %294)
  %319 = tail call float @llvm.fmuladd.f32(float %316, float %312, float %295)
  %320 = tail call float @llvm.fmuladd.f32(float %316, float %314, float %296)
  %321 = load float, ptr addrspace(3) %100, align 4, !tbaa !20
  %322 = tail call float @llvm.fmuladd.f32(float %321, float %308, float %298)
  %323 = tail call float @llvm.fmuladd.f32(float %321, float %310, float %299)
  %324 = tail call float @llvm.fmuladd.f32(float %321, float %312, float %300)
  %325 = tail call float @llvm.fmuladd.f32(float %321, float %314, float %301)
  %326 = load float, ptr addrspace(3) %101, align 4, !tbaa !20
  %327 = tail call float @llvm.fmuladd.f32(float %326, float %308, float %303)
  %328 = tail call float @llvm.fmuladd.f32(float %326, float %310, float %304)
  %329 = tail call float @llvm.fmuladd.f32(float %326, float %312, float %305)
  %330 = tail call float @llvm.fmuladd.f32(float %326, float %314, float %306)
  %331 = load float, ptr addrspace(3) %102, align 4, !tbaa !20
  %332 = load float, ptr addrspace(3) %103, align 4, !tbaa !20
  %333 = tail call float @llvm.fmuladd.f32(float %331, float %332, float %309)
  %334 = load float, ptr addrspace(3) %104, align 4, !tbaa !20
  %335 = tail call float @llvm.fmuladd.f32(float %331, float %334, float %311)
  %336 = load float, ptr addrspace(3) %105, align 4, !tbaa !20
  %337 = tail call float @llvm.fmuladd.f32(float %331, float %336, float %313)
  %338 = load float, ptr addrspace(3) %106, align 4, !tbaa !20
  %339 = tail call float @llvm.fmuladd.f32(float %331, float %338, float %315)
  %340 = load float, ptr addrspace(3) %107, align 4, !tbaa !20
  %341 = tail call float @llvm.fmuladd.f32(float %340, float %332, float %317)
  %342 = tail call float @llvm.fmuladd.f32(float %340, float %334, float %318)
  %343 = tail call float @llvm.fmuladd.f32(float %340, float %336, float %319)
  %344 = tail call float @llvm.fmuladd.f32(float %340, float %338, float %320)
  %345 = load float, ptr addrspace(3) %108, align 4, !tbaa !20
  %346 = tail call float @llvm.fmuladd.f32(float %345, float %332, float %322)
  %347 = tail call float @llvm.fmuladd.f32(float %345, float %334, float %323)
  %348 = tail call float @llvm.fmuladd.f32(float %345, float %336, float %324)
  %349 = tail call float @llvm.fmuladd.f32(float %345, float %338, float %325)
  %350 = load float, ptr addrspace(3) %109, align 4, !tbaa !20
  %351 = tail call float @llvm.fmuladd.f32(float %350, float %332, float %327)
  %352 = tail call float @llvm.fmuladd.f32(float %350, float %334, float %328)
  %353 = tail call float @llvm.fmuladd.f32(float %350, float %336, float %329)
  %354 = tail call float @llvm.fmuladd.f32(float %350, float %338, float %330)
  fence syncscope("workgroup") release
  tail call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %355 = add nuw nsw i32 %127, 8
  %356 = icmp slt i32 %355, %3
  br i1 %356, label %110, label %357

357:                                              ; preds = %110, %14
  %358 = phi i32 [ %23, %14 ], [ %45, %110 ]
  %359 = phi i32 [ %21, %14 ], [ %41, %110 ]
  %360 = phi i32 [ %19, %14 ], [ %37, %110 ]
  %361 = phi i32 [ %17, %14 ], [ %35, %110 ]
  %362 = phi i32 [ %16, %14 ], [ %28, %110 ]
  %363 = phi float [ 0.000000e+00, %14 ], [ %333, %110 ]
  %364 = phi float [ 0.000000e+00, %14 ], [ %335, %110 ]
  %365 = phi float [ 0.000000e+00, %14 ], [ %337, %110 ]
  %366 = phi float [ 0.000000e+00, %14 ], [ %339, %110 ]
  %367 = phi float [ 0.000000e+00, %14 ], [ %341, %110 ]
  %368 = phi float [ 0.000000e+00, %14 ], [ %342, %110 ]
  %369 = phi float [ 0.000000e+00, %14 ], [ %343, %110 ]
  %370 = phi float [ 0.000000e+00, %14 ], [ %344, %110 ]
  %371 = phi float [ 0.000000e+00, %14 ], [ %346, %110 ]
  %372 = phi float [ 0.000000e+00, %14 ], [ %347, %110 ]
  %373 = phi float [ 0.000000e+00, %14 ], [ %348, %110 ]
  %374 = phi float [ 0.000000e+00, %14 ], [ %349, %110 ]
  %375 = phi float [ 0.000000e+00, %14 ], [ %351, %110 ]
  %376 = phi float [ 0.000000e+00, %14 ], [ %352, %110 ]
  %377 = phi float [ 0.000000e+00, %14 ], [ %353, %110 ]
  %378 = phi float [ 0.000000e+00, %14 ], [ %354, %110 ]
  %379 = add i32 %362, %361
  %380 = sext i32 %379 to i64
  %381 = getelementptr inbounds float, ptr addrspace(1) %2, i64 %380
  store float %363, ptr addrspace(1) %381, align 4, !tbaa !20
  %382 = sext i32 %379 to i64
  %383 = getelementptr float, ptr addrspace(1) %2, i64 %382
  %384 = getelementptr i8, ptr addrspace(1) %383, i64 4
  store float %364, ptr addrspace(1) %384, align 4, !tbaa !20
  %385 = sext i32 %379 to i64
  %386 = getelementptr float, ptr addrspace(1) %2, i64 %385
  %387 = getelementptr i8, ptr addrspace(1) %386, i64 8
  store float %365, ptr addrspace(1) %387, align 4, !tbaa !20
  %388 = sext i32 %379 to i64
  %389 = getelementptr float, ptr addrspace(1) %2, i64 %388
  %390 = getelementptr i8, ptr addrspace(1) %389, i64 12
  store float %366, ptr addrspace(1) %390, align 4, !tbaa !20
  %391 = add i32 %362, %360
  %392 = sext i32 %391 to i64
  %393 = getelementptr inbounds float, ptr addrspace(1) %2, i64 %392
  store float %367, ptr addrspace(1) %393, align 4, !tbaa !20
  %394 = sext i32 %391 to i64
  %395 = getelementptr float, ptr addrspace(1) %2, i64 %394
  %396 = getelementptr i8, ptr addrspace(1) %395, i64 4
  store float %368, ptr addrspace(1) %396, align 4, !tbaa !20
  %397 = sext i32 %391 to i64
  %398 = getelementptr float, ptr addrspace(1) %2, i64 %397
  %399 = getelementptr i8, ptr addrspace(1) %398, i64 8
  store float %369, ptr addrspace(1) %399, align 4, !tbaa !20
  %400 = sext i32 %391 to i64
  %401 = getelementptr float, ptr addrspace(1) %2, i64 %400
  %402 = getelementptr i8, ptr addrspace(1) %401, i64 12
  store float %370, ptr addrspace(1) %402, align 4, !tbaa !20
  %403 = add i32 %362, %359
  %404 = sext i32 %403 to i64
  %405 = getelementptr inbounds float, ptr addrspace(1) %2, i64 %404
  store float %371, ptr addrspace(1) %405, align 4, !tbaa !20
  %406 = sext i32 %403 to i64
  %407 = getelementptr float, ptr addrspace(1) %2, i64 %406
  %408 = getelementptr i8, ptr addrspace(1) %407, i64 4
  store float %372, ptr addrspace(1) %408, align 4, !tbaa !20
  %409 = sext i32 %403 to i64
  %410 = getelementptr float, ptr addrspace(1) %2, i64 %409
  %411 = getelementptr i8, ptr addrspace(1) %410, i64 8
  store float %373, ptr addrspace(1) %411, align 4, !tbaa !20
  %412 = sext i32 %403 to i64
  %413 = getelementptr float, ptr addrspace(1) %2, i64 %412
  %414 = getelementptr i8, ptr addrspace(1) %413, i64 12
  store float %374, ptr addrspace(1) %414, align 4, !tbaa !20
  %415 = add i32 %362, %358
  %416 = sext i32 %415 to i64
  %417 = getelementptr inbounds float, ptr addrspace(1) %2, i64 %416
  store float %375, ptr addrspace(1) %417, align 4, !tbaa !20
  %418 = sext i32 %415 to i64
  %419 = getelementptr float, ptr addrspace(1) %2, i64 %418
  %420 = getelementptr i8, ptr addrspace(1) %419, i64 4
  store float %376, ptr addrspace(1) %420, align 4, !tbaa !20
  %421 = sext i32 %415 to i64
  %422 = getelementptr float, ptr addrspace(1) %2, i64 %421
  %423 = getelementptr i8, ptr addrspace(1) %422, i64 8
  store float %377, ptr addrspace(1) %423, align 4, !tbaa !20
  %424 = sext i32 %415 to i64
  %425 = getelementptr float, ptr addrspace(1) %2, i64 %424
  %426 = getelementptr i8, ptr addrspace(1) %425, i64 12
  store float %378, ptr addrspace(1) %426, align 4, !tbaa !20
  ret void
}

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x() #2

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.y() #2

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef i32 @llvm.amdgcn.workgroup.id.y() #2

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef i32 @llvm.amdgcn.workgroup.id.x() #2

; Function Attrs: mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare float @llvm.fmuladd.f32(float, float, float) #3

; Function Attrs: convergent mustprogress nocallback nofree nounwind willreturn
declare void @llvm.amdgcn.s.barrier() #4

; Function Attrs: nocallback nofree nosync nounwind willreturn memory(inaccessiblemem: readwrite)
declare void @llvm.experimental.noalias.scope.decl(metadata) #5

attributes #0 = { convergent nofree norecurse nounwind "amdgpu-flat-work-group-size"="64,64" "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-no-completion-action" "amdgpu-no-default-queue" "amdgpu-no-dispatch-id" "amdgpu-no-dispatch-ptr" "amdgpu-no-flat-scratch-init" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-implicitarg-ptr" "amdgpu-no-lds-kernel-id" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-queue-ptr" "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-z" "amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-z" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "uniform-work-group-size"="true" }
attributes #1 = { alwaysinline convergent nofree norecurse nounwind "amdgpu-flat-work-group-size"="64,64" "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-no-completion-action" "amdgpu-no-default-queue" "amdgpu-no-dispatch-id" "amdgpu-no-dispatch-ptr" "amdgpu-no-flat-scratch-init" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-lds-kernel-id" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-queue-ptr" "amdgpu-no-workgroup-id-z" "amdgpu-no-workitem-id-z" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "uniform-work-group-size"="false" }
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
!8 = !{i32 1, i32 1, i32 1, i32 0}
!9 = !{!"none", !"none", !"none", !"none"}
!10 = !{!"float*", !"float*", !"float*", !"int"}
!11 = !{!"restrict const", !"restrict const", !"restrict", !""}
!12 = !{i32 8, i32 8, i32 1}
!13 = !{!14}
!14 = distinct !{!14, !15, !"__clang_ocl_kern_imp_matmul: argument 0"}
!15 = distinct !{!15, !"__clang_ocl_kern_imp_matmul"}
!16 = !{!17}
!17 = distinct !{!17, !15, !"__clang_ocl_kern_imp_matmul: argument 1"}
!18 = !{!19}
!19 = distinct !{!19, !15, !"__clang_ocl_kern_imp_matmul: argument 2"}
!20 = !{!21, !21, i64 0}
!21 = !{!"float", !6, i64 0}
!22 = !{!17, !19}
!23 = !{}
!24 = !{!14, !17, !19}
!25 = !{!14, !19}
!26 = !{!14, !17}
