; ModuleID = 'stencil.cl'
source_filename = "stencil.cl"
target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

; Function Attrs: mustprogress nofree norecurse nosync nounwind willreturn memory(argmem: readwrite, inaccessiblemem: readwrite)
define protected amdgpu_kernel void @stencil(ptr addrspace(1) noalias noundef readonly align 4 captures(none) %0, ptr addrspace(1) noalias noundef writeonly align 4 captures(none) %1, i32 noundef %2, i32 noundef %3) local_unnamed_addr #0 !kernel_arg_addr_space !8 !kernel_arg_access_qual !9 !kernel_arg_type !10 !kernel_arg_base_type !10 !kernel_arg_type_qual !11 !reqd_work_group_size !12 {
  tail call void @llvm.experimental.noalias.scope.decl(metadata !13)
  tail call void @llvm.experimental.noalias.scope.decl(metadata !16)
  %5 = tail call i32 @llvm.amdgcn.workgroup.id.x()
  %6 = shl i32 %5, 4
  %7 = tail call i32 @llvm.amdgcn.workitem.id.x()
  %8 = add i32 %6, %7
  %9 = tail call i32 @llvm.amdgcn.workgroup.id.y()
  %10 = shl i32 %9, 2
  %11 = tail call i32 @llvm.amdgcn.workitem.id.y()
  %12 = add i32 %10, %11
  %13 = add nsw i32 %12, -2
  %14 = icmp slt i32 %12, 2
  %15 = icmp sge i32 %13, %3
  %16 = or i1 %14, %15
  %17 = mul nsw i32 %13, %2
  %18 = add nsw i32 %17, %8
  %19 = add nsw i32 %8, -2
  %20 = icmp slt i32 %8, 2
  %21 = icmp sge i32 %19, %2
  %22 = or i1 %20, %21
  %23 = select i1 %22, i1 true, i1 %16
  br i1 %23, label %30, label %24

24:                                               ; preds = %4
  %25 = sext i32 %18 to i64
  %26 = getelementptr float, ptr addrspace(1) %0, i64 %25
  %27 = getelementptr i8, ptr addrspace(1) %26, i64 -8
  %28 = load float, ptr addrspace(1) %27, align 4, !tbaa !18, !alias.scope !13, !noalias !16, !amdgpu.noclobber !20
  %29 = tail call float @llvm.fmuladd.f32(float %28, float 0x3FBC71C720000000, float 0.000000e+00)
  br label %30

30:                                               ; preds = %4, %24
  %31 = phi float [ %29, %24 ], [ 0.000000e+00, %4 ]
  %32 = icmp slt i32 %8, 1
  %33 = icmp sgt i32 %8, %2
  %34 = or i1 %32, %33
  %35 = select i1 %34, i1 true, i1 %16
  br i1 %35, label %42, label %36

36:                                               ; preds = %30
  %37 = sext i32 %18 to i64
  %38 = getelementptr float, ptr addrspace(1) %0, i64 %37
  %39 = getelementptr i8, ptr addrspace(1) %38, i64 -4
  %40 = load float, ptr addrspace(1) %39, align 4, !tbaa !18, !alias.scope !13, !noalias !16, !amdgpu.noclobber !20
  %41 = tail call float @llvm.fmuladd.f32(float %40, float 0x3FC5555560000000, float %31)
  br label %42

42:                                               ; preds = %36, %30
  %43 = phi float [ %41, %36 ], [ %31, %30 ]
  %44 = icmp slt i32 %8, 0
  %45 = icmp sge i32 %8, %2
  %46 = or i1 %44, %45
  %47 = select i1 %46, i1 true, i1 %16
  br i1 %47, label %53, label %48

48:                                               ; preds = %42
  %49 = sext i32 %18 to i64
  %50 = getelementptr inbounds float, ptr addrspace(1) %0, i64 %49
  %51 = load float, ptr addrspace(1) %50, align 4, !tbaa !18, !alias.scope !13, !noalias !16, !amdgpu.noclobber !20
  %52 = tail call float @llvm.fmuladd.f32(float %51, float 0x3FC99999A0000000, float %43)
  br label %53

53:                                               ; preds = %48, %42
  %54 = phi float [ %52, %48 ], [ %43, %42 ]
  %55 = add nsw i32 %8, 1
  %56 = icmp slt i32 %8, -1
  %57 = icmp sge i32 %55, %2
  %58 = or i1 %56, %57
  %59 = select i1 %58, i1 true, i1 %16
  br i1 %59, label %66, label %60

60:                                               ; preds = %53
  %61 = sext i32 %18 to i64
  %62 = getelementptr float, ptr addrspace(1) %0, i64 %61
  %63 = getelementptr i8, ptr addrspace(1) %62, i64 4
  %64 = load float, ptr addrspace(1) %63, align 4, !tbaa !18, !alias.scope !13, !noalias !16, !amdgpu.noclobber !20
  %65 = tail call float @llvm.fmuladd.f32(float %64, float 0x3FC5555560000000, float %54)
  br label %66

66:                                               ; preds = %60, %53
  %67 = phi float [ %65, %60 ], [ %54, %53 ]
  %68 = add nsw i32 %8, 2
  %69 = icmp slt i32 %8, -2
  %70 = icmp sge i32 %68, %2
  %71 = or i1 %69, %70
  %72 = select i1 %71, i1 true, i1 %16
  br i1 %72, label %79, label %73

73:                                               ; preds = %66
  %74 = sext i32 %18 to i64
  %75 = getelementptr float, ptr addrspace(1) %0, i64 %74
  %76 = getelementptr i8, ptr addrspace(1) %75, i64 8
  %77 = load float, ptr addrspace(1) %76, align 4, !tbaa !18, !alias.scope !13, !noalias !16, !amdgpu.noclobber !20
  %78 = tail call float @llvm.fmuladd.f32(float %77, float 0x3FBC71C720000000, float %67)
  br label %79

79:                                               ; preds = %73, %66
  %80 = phi float [ %78, %73 ], [ %67, %66 ]
  %81 = add nsw i32 %12, -1
  %82 = icmp slt i32 %12, 1
  %83 = icmp sgt i32 %12, %3
  %84 = or i1 %82, %83
  %85 = mul nsw i32 %81, %2
  %86 = add nsw i32 %85, %8
  %87 = or i1 %22, %84
  br i1 %87, label %94, label %88

88:                                               ; preds = %79
  %89 = sext i32 %86 to i64
  %90 = getelementptr float, ptr addrspace(1) %0, i64 %89
  %91 = getelementptr i8, ptr addrspace(1) %90, i64 -8
  %92 = load float, ptr addrspace(1) %91, align 4, !tbaa !18, !alias.scope !13, !noalias !16, !amdgpu.noclobber !20
  %93 = tail call float @llvm.fmuladd.f32(float %92, float 0x3FC5555560000000, float %80)
  br label %94

94:                                               ; preds = %88, %79
  %95 = phi float [ %93, %88 ], [ %80, %79 ]
  %96 = or i1 %34, %84
  br i1 %96, label %103, label %97

97:                                               ; preds = %94
  %98 = sext i32 %86 to i64
  %99 = getelementptr float, ptr addrspace(1) %0, i64 %98
  %100 = getelementptr i8, ptr addrspace(1) %99, i64 -4
  %101 = load float, ptr addrspace(1) %100, align 4, !tbaa !18, !alias.scope !13, !noalias !16, !amdgpu.noclobber !20
  %102 = tail call float @llvm.fmuladd.f32(float %101, float 0x3FD5555560000000, float %95)
  br label %103

103:                                              ; preds = %97, %94
  %104 = phi float [ %102, %97 ], [ %95, %94 ]
  %105 = or i1 %46, %84
  br i1 %105, label %111, label %106

106:                                              ; preds = %103
  %107 = sext i32 %86 to i64
  %108 = getelementptr inbounds float, ptr addrspace(1) %0, i64 %107
  %109 = load float, ptr addrspace(1) %108, align 4, !tbaa !18, !alias.scope !13, !noalias !16, !amdgpu.noclobber !20
  %110 = tail call float @llvm.fmuladd.f32(float %109, float 5.000000e-01, float %104)
  br label %111

111:                                              ; preds = %106, %103
  %112 = phi float [ %110, %106 ], [ %104, %103 ]
  %113 = or i1 %58, %84
  br i1 %113, label %120, label %114

114:                                              ; preds = %111
  %115 = sext i32 %86 to i64
  %116 = getelementptr float, ptr addrspace(1) %0, i64 %115
  %117 = getelementptr i8, ptr addrspace(1) %116, i64 4
  %118 = load float, ptr addrspace(1) %117, align 4, !tbaa !18, !alias.scope !13, !noalias !16, !amdgpu.noclobber !20
  %119 = tail call float @llvm.fmuladd.f32(float %118, float 0x3FD5555560000000, float %112)
  br label %120

120:                                              ; preds = %114, %111
  %121 = phi float [ %119, %114 ], [ %112, %111 ]
  %122 = or i1 %71, %84
  br i1 %122, label %129, label %123

123:                                              ; preds = %120
  %124 = sext i32 %86 to i64
  %125 = getelementptr float, ptr addrspace(1) %0, i64 %124
  %126 = getelementptr i8, ptr addrspace(1) %125, i64 8
  %127 = load float, ptr addrspace(1) %126, align 4, !tbaa !18, !alias.scope !13, !noalias !16, !amdgpu.noclobber !20
  %128 = tail call float @llvm.fmuladd.f32(float %127, float 0x3FC5555560000000, float %121)
  br label %129

129:                                              ; preds = %123, %120
  %130 = phi float [ %128, %123 ], [ %121, %120 ]
  %131 = icmp slt i32 %12, 0
  %132 = icmp sge i32 %12, %3
  %133 = or i1 %131, %132
  %134 = mul nsw i32 %12, %2
  %135 = add nsw i32 %134, %8
  %136 = or i1 %22, %133
  br i1 %136, label %143, label %137

137:                                              ; preds = %129
  %138 = sext i32 %135 to i64
  %139 = getelementptr float, ptr addrspace(1) %0, i64 %138
  %140 = getelementptr i8, ptr addrspace(1) %139, i64 -8
  %141 = load float, ptr addrspace(1) %140, align 4, !tbaa !18, !alias.scope !13, !noalias !16, !amdgpu.noclobber !20
  %142 = tail call float @llvm.fmuladd.f32(float %141, float 0x3FC99999A0000000, float %130)
  br label %143

143:                                              ; preds = %137, %129
  %144 = phi float [ %142, %137 ], [ %130, %129 ]
  %145 = or i1 %34, %133
  br i1 %145, label %152, label %146

146:                                              ; preds = %143
  %147 = sext i32 %135 to i64
  %148 = getelementptr float, ptr addrspace(1) %0, i64 %147
  %149 = getelementptr i8, ptr addrspace(1) %148, i64 -4
  %150 = load float, ptr addrspace(1) %149, align 4, !tbaa !18, !alias.scope !13, !noalias !16, !amdgpu.noclobber !20
  %151 = tail call float @llvm.fmuladd.f32(float %150, float 5.000000e-01, float %144)
  br label %152

152:                                              ; preds = %146, %143
  %153 = phi float [ %151, %146 ], [ %144, %143 ]
  %154 = or i1 %46, %133
  br i1 %154, label %160, label %155

155:                                              ; preds = %152
  %156 = sext i32 %135 to i64
  %157 = getelementptr inbounds float, ptr addrspace(1) %0, i64 %156
  %158 = load float, ptr addrspace(1) %157, align 4, !tbaa !18, !alias.scope !13, !noalias !16, !amdgpu.noclobber !20
  %159 = fadd float %158, %153
  br label %160

160:                                              ; preds = %155, %152
  %161 = phi float [ %159, %155 ], [ %153, %152 ]
  %162 = or i1 %58, %133
  br i1 %162, label %169, label %163

163:                                              ; preds = %160
  %164 = sext i32 %135 to i64
  %165 = getelementptr float, ptr addrspace(1) %0, i64 %164
  %166 = getelementptr i8, ptr addrspace(1) %165, i64 4
  %167 = load float, ptr addrspace(1) %166, align 4, !tbaa !18, !alias.scope !13, !noalias !16, !amdgpu.noclobber !20
  %168 = tail call float @llvm.fmuladd.f32(float %167, float 5.000000e-01, float %161)
  br label %169

169:                                              ; preds = %163, %160
  %170 = phi float [ %168, %163 ], [ %161, %160 ]
  %171 = or i1 %71, %133
  br i1 %171, label %178, label %172

172:                                              ; preds = %169
  %173 = sext i32 %135 to i64
  %174 = getelementptr float, ptr addrspace(1) %0, i64 %173
  %175 = getelementptr i8, ptr addrspace(1) %174, i64 8
  %176 = load float, ptr addrspace(1) %175, align 4, !tbaa !18, !alias.scope !13, !noalias !16, !amdgpu.noclobber !20
  %177 = tail call float @llvm.fmuladd.f32(float %176, float 0x3FC99999A0000000, float %170)
  br label %178

178:                                              ; preds = %172, %169
  %179 = phi float [ %177, %172 ], [ %170, %169 ]
  %180 = add nsw i32 %12, 1
  %181 = icmp slt i32 %12, -1
  %182 = icmp sge i32 %180, %3
  %183 = or i1 %181, %182
  %184 = mul nsw i32 %180, %2
  %185 = add nsw i32 %184, %8
  %186 = select i1 %22, i1 true, i1 %183
  br i1 %186, label %193, label %187

187:                                              ; preds = %178
  %188 = sext i32 %185 to i64
  %189 = getelementptr float, ptr addrspace(1) %0, i64 %188
  %190 = getelementptr i8, ptr addrspace(1) %189, i64 -8
  %191 = load float, ptr addrspace(1) %190, align 4, !tbaa !18, !alias.scope !13, !noalias !16, !amdgpu.noclobber !20
  %192 = tail call float @llvm.fmuladd.f32(float %191, float 0x3FC5555560000000, float %179)
  br label %193

193:                                              ; preds = %187, %178
  %194 = phi float [ %192, %187 ], [ %179, %178 ]
  %195 = select i1 %34, i1 true, i1 %183
  br i1 %195, label %202, label %196

196:                                              ; preds = %193
  %197 = sext i32 %185 to i64
  %198 = getelementptr float, ptr addrspace(1) %0, i64 %197
  %199 = getelementptr i8, ptr addrspace(1) %198, i64 -4
  %200 = load float, ptr addrspace(1) %199, align 4, !tbaa !18, !alias.scope !13, !noalias !16, !amdgpu.noclobber !20
  %201 = tail call float @llvm.fmuladd.f32(float %200, float 0x3FD5555560000000, float %194)
  br label %202

202:                                              ; preds = %196, %193
  %203 = phi float [ %201, %196 ], [ %194, %193 ]
  %204 = select i1 %46, i1 true, i1 %183
  br i1 %204, label %210, label %205

205:                                              ; preds = %202
  %206 = sext i32 %185 to i64
  %207 = getelementptr inbounds float, ptr addrspace(1) %0, i64 %206
  %208 = load float, ptr addrspace(1) %207, align 4, !tbaa !18, !alias.scope !13, !noalias !16, !amdgpu.noclobber !20
  %209 = tail call float @llvm.fmuladd.f32(float %208, float 5.000000e-01, float %203)
  br label %210

210:                                              ; preds = %205, %202
  %211 = phi float [ %209, %205 ], [ %203, %202 ]
  %212 = select i1 %58, i1 true, i1 %183
  br i1 %212, label %219, label %213

213:                                              ; preds = %210
  %214 = sext i32 %185 to i64
  %215 = getelementptr float, ptr addrspace(1) %0, i64 %214
  %216 = getelementptr i8, ptr addrspace(1) %215, i64 4
  %217 = load float, ptr addrspace(1) %216, align 4, !tbaa !18, !alias.scope !13, !noalias !16, !amdgpu.noclobber !20
  %218 = tail call float @llvm.fmuladd.f32(float %217, float 0x3FD5555560000000, float %211)
  br label %219

219:                                              ; preds = %213, %210
  %220 = phi float [ %218, %213 ], [ %211, %210 ]
  %221 = select i1 %71, i1 true, i1 %183
  br i1 %221, label %228, label %222

222:                                              ; preds = %219
  %223 = sext i32 %185 to i64
  %224 = getelementptr float, ptr addrspace(1) %0, i64 %223
  %225 = getelementptr i8, ptr addrspace(1) %224, i64 8
  %226 = load float, ptr addrspace(1) %225, align 4, !tbaa !18, !alias.scope !13, !noalias !16, !amdgpu.noclobber !20
  %227 = tail call float @llvm.fmuladd.f32(float %226, float 0x3FC5555560000000, float %220)
  br label %228

228:                                              ; preds = %222, %219
  %229 = phi float [ %227, %222 ], [ %220, %219 ]
  %230 = add nsw i32 %12, 2
  %231 = icmp slt i32 %12, -2
  %232 = icmp sge i32 %230, %3
  %233 = or i1 %231, %232
  %234 = mul nsw i32 %230, %2
  %235 = add nsw i32 %234, %8
  %236 = select i1 %22, i1 true, i1 %233
  br i1 %236, label %243, label %237

237:                                              ; preds = %228
  %238 = sext i32 %235 to i64
  %239 = getelementptr float, ptr addrspace(1) %0, i64 %238
  %240 = getelementptr i8, ptr addrspace(1) %239, i64 -8
  %241 = load float, ptr addrspace(1) %240, align 4, !tbaa !18, !alias.scope !13, !noalias !16, !amdgpu.noclobber !20
  %242 = tail call float @llvm.fmuladd.f32(float %241, float 0x3FBC71C720000000, float %229)
  br label %243

243:                                              ; preds = %237, %228
  %244 = phi float [ %242, %237 ], [ %229, %228 ]
  %245 = select i1 %34, i1 true, i1 %233
  br i1 %245, label %252, label %246

246:                                              ; preds = %243
  %247 = sext i32 %235 to i64
  %248 = getelementptr float, ptr addrspace(1) %0, i64 %247
  %249 = getelementptr i8, ptr addrspace(1) %248, i64 -4
  %250 = load float, ptr addrspace(1) %249, align 4, !tbaa !18, !alias.scope !13, !noalias !16, !amdgpu.noclobber !20
  %251 = tail call float @llvm.fmuladd.f32(float %250, float 0x3FC5555560000000, float %244)
  br label %252

252:                                              ; preds = %246, %243
  %253 = phi float [ %251, %246 ], [ %244, %243 ]
  %254 = select i1 %46, i1 true, i1 %233
  br i1 %254, label %260, label %255

255:                                              ; preds = %252
  %256 = sext i32 %235 to i64
  %257 = getelementptr inbounds float, ptr addrspace(1) %0, i64 %256
  %258 = load float, ptr addrspace(1) %257, align 4, !tbaa !18, !alias.scope !13, !noalias !16, !amdgpu.noclobber !20
  %259 = tail call float @llvm.fmuladd.f32(float %258, float 0x3FC99999A0000000, float %253)
  br label %260

260:                                              ; preds = %255, %252
  %261 = phi float [ %259, %255 ], [ %253, %252 ]
  %262 = select i1 %58, i1 true, i1 %233
  br i1 %262, label %269, label %263

263:                                              ; preds = %260
  %264 = sext i32 %235 to i64
  %265 = getelementptr float, ptr addrspace(1) %0, i64 %264
  %266 = getelementptr i8, ptr addrspace(1) %265, i64 4
  %267 = load float, ptr addrspace(1) %266, align 4, !tbaa !18, !alias.scope !13, !noalias !16, !amdgpu.noclobber !20
  %268 = tail call float @llvm.fmuladd.f32(float %267, float 0x3FC5555560000000, float %261)
  br label %269

269:                                              ; preds = %263, %260
  %270 = phi float [ %268, %263 ], [ %261, %260 ]
  %271 = select i1 %71, i1 true, i1 %233
  br i1 %271, label %278, label %272

272:                                              ; preds = %269
  %273 = sext i32 %235 to i64
  %274 = getelementptr float, ptr addrspace(1) %0, i64 %273
  %275 = getelementptr i8, ptr addrspace(1) %274, i64 8
  %276 = load float, ptr addrspace(1) %275, align 4, !tbaa !18, !alias.scope !13, !noalias !16, !amdgpu.noclobber !20
  %277 = tail call float @llvm.fmuladd.f32(float %276, float 0x3FBC71C720000000, float %270)
  br label %278

278:                                              ; preds = %272, %269
  %279 = phi float [ %277, %272 ], [ %270, %269 ]
  %280 = sext i32 %135 to i64
  %281 = getelementptr inbounds float, ptr addrspace(1) %1, i64 %280
  store float %279, ptr addrspace(1) %281, align 4, !tbaa !18, !alias.scope !16, !noalias !13
  ret void
}

; Function Attrs: alwaysinline mustprogress nofree norecurse nosync nounwind willreturn memory(argmem: readwrite)
define protected void @__clang_ocl_kern_imp_stencil(ptr addrspace(1) noalias noundef readonly align 4 captures(none) %0, ptr addrspace(1) noalias noundef writeonly align 4 captures(none) %1, i32 noundef %2, i32 noundef %3) local_unnamed_addr #1 !kernel_arg_addr_space !8 !kernel_arg_access_qual !9 !kernel_arg_type !10 !kernel_arg_base_type !10 !kernel_arg_type_qual !11 !reqd_work_group_size !12 {
  %5 = tail call i32 @llvm.amdgcn.workgroup.id.x()
  %6 = shl i32 %5, 4
  %7 = tail call i32 @llvm.amdgcn.workitem.id.x()
  %8 = add i32 %6, %7
  %9 = tail call i32 @llvm.amdgcn.workgroup.id.y()
  %10 = shl i32 %9, 2
  %11 = tail call i32 @llvm.amdgcn.workitem.id.y()
  %12 = add i32 %10, %11
  %13 = add nsw i32 %12, -2
  %14 = icmp slt i32 %12, 2
  %15 = icmp sge i32 %13, %3
  %16 = or i1 %14, %15
  %17 = mul nsw i32 %13, %2
  %18 = add nsw i32 %17, %8
  %19 = add nsw i32 %8, -2
  %20 = icmp slt i32 %8, 2
  %21 = icmp sge i32 %19, %2
  %22 = or i1 %20, %21
  %23 = select i1 %22, i1 true, i1 %16
  br i1 %23, label %30, label %24

24:                                               ; preds = %4
  %25 = sext i32 %18 to i64
  %26 = getelementptr float, ptr addrspace(1) %0, i64 %25
  %27 = getelementptr i8, ptr addrspace(1) %26, i64 -8
  %28 = load float, ptr addrspace(1) %27, align 4, !tbaa !18
  %29 = tail call float @llvm.fmuladd.f32(float %28, float 0x3FBC71C720000000, float 0.000000e+00)
  br label %30

30:                                               ; preds = %4, %24
  %31 = phi float [ %29, %24 ], [ 0.000000e+00, %4 ]
  %32 = icmp slt i32 %8, 1
  %33 = icmp sgt i32 %8, %2
  %34 = or i1 %32, %33
  %35 = select i1 %34, i1 true, i1 %16
  br i1 %35, label %42, label %36

36:                                               ; preds = %30
  %37 = sext i32 %18 to i64
  %38 = getelementptr float, ptr addrspace(1) %0, i64 %37
  %39 = getelementptr i8, ptr addrspace(1) %38, i64 -4
  %40 = load float, ptr addrspace(1) %39, align 4, !tbaa !18
  %41 = tail call float @llvm.fmuladd.f32(float %40, float 0x3FC5555560000000, float %31)
  br label %42

42:                                               ; preds = %36, %30
  %43 = phi float [ %41, %36 ], [ %31, %30 ]
  %44 = icmp slt i32 %8, 0
  %45 = icmp sge i32 %8, %2
  %46 = or i1 %44, %45
  %47 = select i1 %46, i1 true, i1 %16
  br i1 %47, label %53, label %48

48:                                               ; preds = %42
  %49 = sext i32 %18 to i64
  %50 = getelementptr inbounds float, ptr addrspace(1) %0, i64 %49
  %51 = load float, ptr addrspace(1) %50, align 4, !tbaa !18
  %52 = tail call float @llvm.fmuladd.f32(float %51, float 0x3FC99999A0000000, float %43)
  br label %53

53:                                               ; preds = %48, %42
  %54 = phi float [ %52, %48 ], [ %43, %42 ]
  %55 = add nsw i32 %8, 1
  %56 = icmp slt i32 %8, -1
  %57 = icmp sge i32 %55, %2
  %58 = or i1 %56, %57
  %59 = select i1 %58, i1 true, i1 %16
  br i1 %59, label %66, label %60

60:                                               ; preds = %53
  %61 = sext i32 %18 to i64
  %62 = getelementptr float, ptr addrspace(1) %0, i64 %61
  %63 = getelementptr i8, ptr addrspace(1) %62, i64 4
  %64 = load float, ptr addrspace(1) %63, align 4, !tbaa !18
  %65 = tail call float @llvm.fmuladd.f32(float %64, float 0x3FC5555560000000, float %54)
  br label %66

66:                                               ; preds = %60, %53
  %67 = phi float [ %65, %60 ], [ %54, %53 ]
  %68 = add nsw i32 %8, 2
  %69 = icmp slt i32 %8, -2
  %70 = icmp sge i32 %68, %2
  %71 = or i1 %69, %70
  %72 = select i1 %71, i1 true, i1 %16
  br i1 %72, label %79, label %73

73:                                               ; preds = %66
  %74 = sext i32 %18 to i64
  %75 = getelementptr float, ptr addrspace(1) %0, i64 %74
  %76 = getelementptr i8, ptr addrspace(1) %75, i64 8
  %77 = load float, ptr addrspace(1) %76, align 4, !tbaa !18
  %78 = tail call float @llvm.fmuladd.f32(float %77, float 0x3FBC71C720000000, float %67)
  br label %79

79:                                               ; preds = %73, %66
  %80 = phi float [ %78, %73 ], [ %67, %66 ]
  %81 = add nsw i32 %12, -1
  %82 = icmp slt i32 %12, 1
  %83 = icmp sgt i32 %12, %3
  %84 = or i1 %82, %83
  %85 = mul nsw i32 %81, %2
  %86 = add nsw i32 %85, %8
  %87 = or i1 %22, %84
  br i1 %87, label %94, label %88

88:                                               ; preds = %79
  %89 = sext i32 %86 to i64
  %90 = getelementptr float, ptr addrspace(1) %0, i64 %89
  %91 = getelementptr i8, ptr addrspace(1) %90, i64 -8
  %92 = load float, ptr addrspace(1) %91, align 4, !tbaa !18
  %93 = tail call float @llvm.fmuladd.f32(float %92, float 0x3FC5555560000000, float %80)
  br label %94

94:                                               ; preds = %88, %79
  %95 = phi float [ %93, %88 ], [ %80, %79 ]
  %96 = or i1 %34, %84
  br i1 %96, label %103, label %97

97:                                               ; preds = %94
  %98 = sext i32 %86 to i64
  %99 = getelementptr float, ptr addrspace(1) %0, i64 %98
  %100 = getelementptr i8, ptr addrspace(1) %99, i64 -4
  %101 = load float, ptr addrspace(1) %100, align 4, !tbaa !18
  %102 = tail call float @llvm.fmuladd.f32(float %101, float 0x3FD5555560000000, float %95)
  br label %103

103:                                              ; preds = %97, %94
  %104 = phi float [ %102, %97 ], [ %95, %94 ]
  %105 = or i1 %46, %84
  br i1 %105, label %111, label %106

106:                                              ; preds = %103
  %107 = sext i32 %86 to i64
  %108 = getelementptr inbounds float, ptr addrspace(1) %0, i64 %107
  %109 = load float, ptr addrspace(1) %108, align 4, !tbaa !18
  %110 = tail call float @llvm.fmuladd.f32(float %109, float 5.000000e-01, float %104)
  br label %111

111:                                              ; preds = %106, %103
  %112 = phi float [ %110, %106 ], [ %104, %103 ]
  %113 = or i1 %58, %84
  br i1 %113, label %120, label %114

114:                                              ; preds = %111
  %115 = sext i32 %86 to i64
  %116 = getelementptr float, ptr addrspace(1) %0, i64 %115
  %117 = getelementptr i8, ptr addrspace(1) %116, i64 4
  %118 = load float, ptr addrspace(1) %117, align 4, !tbaa !18
  %119 = tail call float @llvm.fmuladd.f32(float %118, float 0x3FD5555560000000, float %112)
  br label %120

120:                                              ; preds = %114, %111
  %121 = phi float [ %119, %114 ], [ %112, %111 ]
  %122 = or i1 %71, %84
  br i1 %122, label %129, label %123

123:                                              ; preds = %120
  %124 = sext i32 %86 to i64
  %125 = getelementptr float, ptr addrspace(1) %0, i64 %124
  %126 = getelementptr i8, ptr addrspace(1) %125, i64 8
  %127 = load float, ptr addrspace(1) %126, align 4, !tbaa !18
  %128 = tail call float @llvm.fmuladd.f32(float %127, float 0x3FC5555560000000, float %121)
  br label %129

129:                                              ; preds = %123, %120
  %130 = phi float [ %128, %123 ], [ %121, %120 ]
  %131 = icmp slt i32 %12, 0
  %132 = icmp sge i32 %12, %3
  %133 = or i1 %131, %132
  %134 = mul nsw i32 %12, %2
  %135 = add nsw i32 %134, %8
  %136 = or i1 %22, %133
  br i1 %136, label %143, label %137

137:                                              ; preds = %129
  %138 = sext i32 %135 to i64
  %139 = getelementptr float, ptr addrspace(1) %0, i64 %138
  %140 = getelementptr i8, ptr addrspace(1) %139, i64 -8
  %141 = load float, ptr addrspace(1) %140, align 4, !tbaa !18
  %142 = tail call float @llvm.fmuladd.f32(float %141, float 0x3FC99999A0000000, float %130)
  br label %143

143:                                              ; preds = %137, %129
  %144 = phi float [ %142, %137 ], [ %130, %129 ]
  %145 = or i1 %34, %133
  br i1 %145, label %152, label %146

146:                                              ; preds = %143
  %147 = sext i32 %135 to i64
  %148 = getelementptr float, ptr addrspace(1) %0, i64 %147
  %149 = getelementptr i8, ptr addrspace(1) %148, i64 -4
  %150 = load float, ptr addrspace(1) %149, align 4, !tbaa !18
  %151 = tail call float @llvm.fmuladd.f32(float %150, float 5.000000e-01, float %144)
  br label %152

152:                                              ; preds = %146, %143
  %153 = phi float [ %151, %146 ], [ %144, %143 ]
  %154 = or i1 %46, %133
  br i1 %154, label %160, label %155

155:                                              ; preds = %152
  %156 = sext i32 %135 to i64
  %157 = getelementptr inbounds float, ptr addrspace(1) %0, i64 %156
  %158 = load float, ptr addrspace(1) %157, align 4, !tbaa !18
  %159 = fadd float %158, %153
  br label %160

160:                                              ; preds = %155, %152
  %161 = phi float [ %159, %155 ], [ %153, %152 ]
  %162 = or i1 %58, %133
  br i1 %162, label %169, label %163

163:                                              ; preds = %160
  %164 = sext i32 %135 to i64
  %165 = getelementptr float, ptr addrspace(1) %0, i64 %164
  %166 = getelementptr i8, ptr addrspace(1) %165, i64 4
  %167 = load float, ptr addrspace(1) %166, align 4, !tbaa !18
  %168 = tail call float @llvm.fmuladd.f32(float %167, float 5.000000e-01, float %161)
  br label %169

169:                                              ; preds = %163, %160
  %170 = phi float [ %168, %163 ], [ %161, %160 ]
  %171 = or i1 %71, %133
  br i1 %171, label %178, label %172

172:                                              ; preds = %169
  %173 = sext i32 %135 to i64
  %174 = getelementptr float, ptr addrspace(1) %0, i64 %173
  %175 = getelementptr i8, ptr addrspace(1) %174, i64 8
  %176 = load float, ptr addrspace(1) %175, align 4, !tbaa !18
  %177 = tail call float @llvm.fmuladd.f32(float %176, float 0x3FC99999A0000000, float %170)
  br label %178

178:                                              ; preds = %172, %169
  %179 = phi float [ %177, %172 ], [ %170, %169 ]
  %180 = add nsw i32 %12, 1
  %181 = icmp slt i32 %12, -1
  %182 = icmp sge i32 %180, %3
  %183 = or i1 %181, %182
  %184 = mul nsw i32 %180, %2
  %185 = add nsw i32 %184, %8
  %186 = select i1 %22, i1 true, i1 %183
  br i1 %186, label %193, label %187

187:                                              ; preds = %178
  %188 = sext i32 %185 to i64
  %189 = getelementptr float, ptr addrspace(1) %0, i64 %188
  %190 = getelementptr i8, ptr addrspace(1) %189, i64 -8
  %191 = load float, ptr addrspace(1) %190, align 4, !tbaa !18
  %192 = tail call float @llvm.fmuladd.f32(float %191, float 0x3FC5555560000000, float %179)
  br label %193

193:                                              ; preds = %187, %178
  %194 = phi float [ %192, %187 ], [ %179, %178 ]
  %195 = select i1 %34, i1 true, i1 %183
  br i1 %195, label %202, label %196

196:                                              ; preds = %193
  %197 = sext i32 %185 to i64
  %198 = getelementptr float, ptr addrspace(1) %0, i64 %197
  %199 = getelementptr i8, ptr addrspace(1) %198, i64 -4
  %200 = load float, ptr addrspace(1) %199, align 4, !tbaa !18
  %201 = tail call float @llvm.fmuladd.f32(float %200, float 0x3FD5555560000000, float %194)
  br label %202

202:                                              ; preds = %196, %193
  %203 = phi float [ %201, %196 ], [ %194, %193 ]
  %204 = select i1 %46, i1 true, i1 %183
  br i1 %204, label %210, label %205

205:                                              ; preds = %202
  %206 = sext i32 %185 to i64
  %207 = getelementptr inbounds float, ptr addrspace(1) %0, i64 %206
  %208 = load float, ptr addrspace(1) %207, align 4, !tbaa !18
  %209 = tail call float @llvm.fmuladd.f32(float %208, float 5.000000e-01, float %203)
  br label %210

210:                                              ; preds = %205, %202
  %211 = phi float [ %209, %205 ], [ %203, %202 ]
  %212 = select i1 %58, i1 true, i1 %183
  br i1 %212, label %219, label %213

213:                                              ; preds = %210
  %214 = sext i32 %185 to i64
  %215 = getelementptr float, ptr addrspace(1) %0, i64 %214
  %216 = getelementptr i8, ptr addrspace(1) %215, i64 4
  %217 = load float, ptr addrspace(1) %216, align 4, !tbaa !18
  %218 = tail call float @llvm.fmuladd.f32(float %217, float 0x3FD5555560000000, float %211)
  br label %219

219:                                              ; preds = %213, %210
  %220 = phi float [ %218, %213 ], [ %211, %210 ]
  %221 = select i1 %71, i1 true, i1 %183
  br i1 %221, label %228, label %222

222:                                              ; preds = %219
  %223 = sext i32 %185 to i64
  %224 = getelementptr float, ptr addrspace(1) %0, i64 %223
  %225 = getelementptr i8, ptr addrspace(1) %224, i64 8
  %226 = load float, ptr addrspace(1) %225, align 4, !tbaa !18
  %227 = tail call float @llvm.fmuladd.f32(float %226, float 0x3FC5555560000000, float %220)
  br label %228

228:                                              ; preds = %222, %219
  %229 = phi float [ %227, %222 ], [ %220, %219 ]
  %230 = add nsw i32 %12, 2
  %231 = icmp slt i32 %12, -2
  %232 = icmp sge i32 %230, %3
  %233 = or i1 %231, %232
  %234 = mul nsw i32 %230, %2
  %235 = add nsw i32 %234, %8
  %236 = select i1 %22, i1 true, i1 %233
  br i1 %236, label %243, label %237

237:                                              ; preds = %228
  %238 = sext i32 %235 to i64
  %239 = getelementptr float, ptr addrspace(1) %0, i64 %238
  %240 = getelementptr i8, ptr addrspace(1) %239, i64 -8
  %241 = load float, ptr addrspace(1) %240, align 4, !tbaa !18
  %242 = tail call float @llvm.fmuladd.f32(float %241, float 0x3FBC71C720000000, float %229)
  br label %243

243:                                              ; preds = %237, %228
  %244 = phi float [ %242, %237 ], [ %229, %228 ]
  %245 = select i1 %34, i1 true, i1 %233
  br i1 %245, label %252, label %246

246:                                              ; preds = %243
  %247 = sext i32 %235 to i64
  %248 = getelementptr float, ptr addrspace(1) %0, i64 %247
  %249 = getelementptr i8, ptr addrspace(1) %248, i64 -4
  %250 = load float, ptr addrspace(1) %249, align 4, !tbaa !18
  %251 = tail call float @llvm.fmuladd.f32(float %250, float 0x3FC5555560000000, float %244)
  br label %252

252:                                              ; preds = %246, %243
  %253 = phi float [ %251, %246 ], [ %244, %243 ]
  %254 = select i1 %46, i1 true, i1 %233
  br i1 %254, label %260, label %255

255:                                              ; preds = %252
  %256 = sext i32 %235 to i64
  %257 = getelementptr inbounds float, ptr addrspace(1) %0, i64 %256
  %258 = load float, ptr addrspace(1) %257, align 4, !tbaa !18
  %259 = tail call float @llvm.fmuladd.f32(float %258, float 0x3FC99999A0000000, float %253)
  br label %260

260:                                              ; preds = %255, %252
  %261 = phi float [ %259, %255 ], [ %253, %252 ]
  %262 = select i1 %58, i1 true, i1 %233
  br i1 %262, label %269, label %263

263:                                              ; preds = %260
  %264 = sext i32 %235 to i64
  %265 = getelementptr float, ptr addrspace(1) %0, i64 %264
  %266 = getelementptr i8, ptr addrspace(1) %265, i64 4
  %267 = load float, ptr addrspace(1) %266, align 4, !tbaa !18
  %268 = tail call float @llvm.fmuladd.f32(float %267, float 0x3FC5555560000000, float %261)
  br label %269

269:                                              ; preds = %263, %260
  %270 = phi float [ %268, %263 ], [ %261, %260 ]
  %271 = select i1 %71, i1 true, i1 %233
  br i1 %271, label %278, label %272

272:                                              ; preds = %269
  %273 = sext i32 %235 to i64
  %274 = getelementptr float, ptr addrspace(1) %0, i64 %273
  %275 = getelementptr i8, ptr addrspace(1) %274, i64 8
  %276 = load float, ptr addrspace(1) %275, align 4, !tbaa !18
  %277 = tail call float @llvm.fmuladd.f32(float %276, float 0x3FBC71C720000000, float %270)
  br label %278

278:                                              ; preds = %272, %269
  %279 = phi float [ %277, %272 ], [ %270, %269 ]
  %280 = sext i32 %135 to i64
  %281 = getelementptr inbounds float, ptr addrspace(1) %1, i64 %280
  store float %279, ptr addrspace(1) %281, align 4, !tbaa !18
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
declare float @llvm.fmuladd.f32(float, float, float) #3

; Function Attrs: nocallback nofree nosync nounwind willreturn memory(inaccessiblemem: readwrite)
declare void @llvm.experimental.noalias.scope.decl(metadata) #4

attributes #0 = { mustprogress nofree norecurse nosync nounwind willreturn memory(argmem: readwrite, inaccessiblemem: readwrite) "amdgpu-flat-work-group-size"="64,64" "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-no-completion-action" "amdgpu-no-default-queue" "amdgpu-no-dispatch-id" "amdgpu-no-dispatch-ptr" "amdgpu-no-flat-scratch-init" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-implicitarg-ptr" "amdgpu-no-lds-kernel-id" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-queue-ptr" "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-z" "amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-z" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "uniform-work-group-size"="true" }
attributes #1 = { alwaysinline mustprogress nofree norecurse nosync nounwind willreturn memory(argmem: readwrite) "amdgpu-flat-work-group-size"="64,64" "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-no-completion-action" "amdgpu-no-default-queue" "amdgpu-no-dispatch-id" "amdgpu-no-dispatch-ptr" "amdgpu-no-flat-scratch-init" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-implicitarg-ptr" "amdgpu-no-lds-kernel-id" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-queue-ptr" "amdgpu-no-workgroup-id-z" "amdgpu-no-workitem-id-z" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "uniform-work-group-size"="false" }
attributes #2 = { mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none) }
attributes #3 = { mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none) }
attributes #4 = { nocallback nofree nosync nounwind willreturn memory(inaccessiblemem: readwrite) }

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
!8 = !{i32 1, i32 1, i32 0, i32 0}
!9 = !{!"none", !"none", !"none", !"none"}
!10 = !{!"float*", !"float*", !"int", !"int"}
!11 = !{!"restrict const", !"restrict", !"", !""}
!12 = !{i32 16, i32 4, i32 1}
!13 = !{!14}
!14 = distinct !{!14, !15, !"__clang_ocl_kern_imp_stencil: argument 0"}
!15 = distinct !{!15, !"__clang_ocl_kern_imp_stencil"}
!16 = !{!17}
!17 = distinct !{!17, !15, !"__clang_ocl_kern_imp_stencil: argument 1"}
!18 = !{!19, !19, i64 0}
!19 = !{!"float", !6, i64 0}
!20 = !{}
