; One of each thing that the readers know, in the syntax that LLVM 15 to 22 share.
; tour.bc is this file through llvm-as-22.
target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7"
target triple = "amdgcn-amd-amdhsa"

%pair = type { i8, <3 x float> }
%packed = type <{ i8, i32 }>

@table = protected addrspace(4) constant [3 x i16] [i16 1, i16 -2, i16 3], section ".table", align 8
@words = internal addrspace(4) constant [4 x i8] c"a\22b\00"
@mixed = weak addrspace(1) externally_initialized global { %packed, i128, half, ptr addrspace(4) } { %packed <{ i8 1, i32 2 }>, i128 -18446744073709551617, half 0xH3C00, ptr addrspace(4) getelementptr inbounds ([3 x i16], ptr addrspace(4) @table, i64 0, i64 2) }
@shared = internal addrspace(3) global [64 x float] undef, align 16
@sized_at_launch = external addrspace(3) global [0 x i8]
@kept = internal addrspace(1) global i32 7
@llvm.used = appending addrspace(1) global [1 x ptr] [ptr addrspacecast (ptr addrspace(1) @kept to ptr)], section "llvm.metadata"
@other_name = internal alias i32 (i8, ptr addrspace(5)), ptr @helper

define internal fastcc signext i32 @helper(i8 zeroext %narrow, ptr addrspace(5) byval(%pair) align 16 %copy) noinline {
  %field = getelementptr inbounds %pair, ptr addrspace(5) %copy, i32 0, i32 1
  %vector = load <3 x float>, ptr addrspace(5) %field, align 16, !invariant.load !0
  %lane = extractelement <3 x float> %vector, i8 %narrow
  %whole = fptosi float %lane to i32
  ret i32 %whole
}

define hidden i32 @sum(i32 inreg %count, ...) {
  %list = alloca ptr, addrspace(5)
  %flat = addrspacecast ptr addrspace(5) %list to ptr
  call void @llvm.va_start(ptr %flat)
  %first = va_arg ptr %flat, i32
  ret i32 %first
}

define amdgpu_kernel void @tour(ptr addrspace(1) noalias %out, i32 %n, ptr %callback) #0 !reqd_work_group_size !1 !dbg !8 {
entry:
  %slot = alloca %pair, align 32, addrspace(5)
  %id = call i32 @llvm.amdgcn.workitem.id.x(), !dbg !10
  %some = alloca i16, i32 %n, addrspace(5)
  br label %setup

loop:
  %i = phi i32 [ %start, %setup ], [ %next, %loop ]
  %acc = phi fast <2 x float> [ <float 1.5, float 0x7FF8000000000000>, %setup ], [ %grown, %loop ]
  %twice = shl nuw nsw i32 %start, 1
  %grown = fmul nnan contract <2 x float> %acc, %acc
  %next = add nsw i32 %i, -1
  %again = icmp sgt i32 %next, %twice, !dbg !11
  br i1 %again, label %loop, label %choose, !llvm.loop !13

setup:
  %start = udiv exact i32 %n, 3
  br label %loop

choose:
  switch i32 %id, label %finish [ i32 -4, label %atomics  i32 1, label %calls  i32 2, label %calls  i32 9, label %never ]

atomics:
  %old = atomicrmw volatile umax ptr addrspace(1) %out, i32 %n syncscope("agent-one-as") acq_rel, align 8
  %real = atomicrmw fadd ptr addrspace(3) getelementptr inbounds ([64 x float], ptr addrspace(3) @shared, i32 0, i32 5), float 1.0 syncscope("workgroup") monotonic
  %swap = cmpxchg weak ptr addrspace(1) %out, i32 %old, i32 0 release acquire, align 4
  %won = extractvalue { i32, i1 } %swap, 1
  %seen = load atomic i8, ptr addrspace(3) @sized_at_launch syncscope("wavefront") acquire, align 1
  %letter = load i8, ptr addrspace(4) @words, !range !2
  store atomic i8 %letter, ptr addrspace(1) %out syncscope("singlethread") release, align 1
  fence syncscope("agent") seq_cst
  %pick = select i1 %won, i32 %old, i32 poison
  br label %finish

calls:
  %direct = call fastcc signext i32 @other_name(i8 zeroext 3, ptr addrspace(5) byval(%pair) align 16 %slot)
  %many = call i32 (i32, ...) @sum(i32 inreg 2, double -0.0, i32 %direct)
  %both = tail call { i32, float } %callback(i32 inreg %many)
  %moved = call i32 asm sideeffect "v_mov_b32 $0, $1", "=v,s"(i32 %n)
  %changed = insertvalue { i32, float } %both, i32 %moved, 0
  store volatile { i32, float } %changed, ptr addrspace(1) %out, align 8, !nontemporal !3
  call void @llvm.memcpy.p1.p5.i64(ptr addrspace(1) align 4 %out, ptr addrspace(5) align 2 %some, i64 6, i1 false)
  br label %finish

never:
  unreachable

finish:
  %result = phi i32 [ %pick, %atomics ], [ %moved, %calls ], [ ptrtoint (ptr addrspace(3) @shared to i32), %choose ]
  %firm = freeze i32 %result
  %float = sitofp i32 %firm to float
  %minus = fneg nsz float %float
  %ratio = fdiv arcp float %minus, 3.0, !fpmath !4
  %with = insertelement <2 x float> %grown, float %ratio, i32 1
  %wide = shufflevector <2 x float> %with, <2 x float> zeroinitializer, <4 x i32> <i32 1, i32 undef, i32 2, i32 3>
  %less = fcmp ninf ult <4 x float> %wide, zeroinitializer
  %mask = bitcast <4 x i1> %less to i4
  %big = zext i4 %mask to i100
  %scaled = mul i100 %big, 633825300114114700748351602687
  store i100 %scaled, ptr addrspace(1) %out, align 8
  ret void
}

declare i32 @llvm.amdgcn.workitem.id.x()
declare void @llvm.va_start(ptr)
declare void @llvm.memcpy.p1.p5.i64(ptr addrspace(1), ptr addrspace(5), i64, i1)

attributes #0 = { norecurse "amdgpu-flat-work-group-size"="64,64" "denormal-fp-math-f32"="preserve-sign,ieee" "valueless" }

!llvm.module.flags = !{!5, !15}
!llvm.dbg.cu = !{!6}
!llvm.printf.fmts = !{!16}

!0 = !{}
!1 = !{i32 8, i32 4, i32 2}
!2 = !{i8 0, i8 16}
!3 = !{i32 1}
!4 = !{float 2.5}
!5 = !{i32 2, !"Debug Info Version", i32 3}
!6 = distinct !DICompileUnit(language: DW_LANG_C, file: !7, emissionKind: LineTablesOnly)
!7 = !DIFile(filename: "tour.cl", directory: "/src")
!8 = distinct !DISubprogram(name: "tour", scope: !7, file: !7, line: 1, type: !9, spFlags: DISPFlagDefinition, unit: !6)
!9 = !DISubroutineType(types: !0)
!10 = !DILocation(line: 3, column: 7, scope: !8)
!11 = !DILocation(line: 40, column: 2, scope: !12)
!12 = distinct !DILexicalBlock(scope: !8, file: !DIFile(filename: "/include/loop.h", directory: "/src"), line: 39)
!13 = distinct !{!13, !14}
!14 = !{!"llvm.loop.unroll.disable"}
!15 = !{i32 1, !"amdhsa_code_object_version", i32 500}
!16 = !{!"1:1:4:%d\0A"}
